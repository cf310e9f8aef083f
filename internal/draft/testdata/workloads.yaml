apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: main, image: "redis:7"}]}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {generateName: migrate-}, spec: {ttlSecondsAfterFinished: 0}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: later}, spec: {suspend: true}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}
