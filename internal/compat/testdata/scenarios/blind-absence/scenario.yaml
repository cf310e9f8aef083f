apiVersion: relapse/v1
kind: Scenario
name: blind-absence
summary: Nothing is heard while the API server is down, which is not silence
timeout: 8s
steps:
  - {fault: {stop: apiserver}, name: stop}
bug:
  - step: {name: stop}
  - {event: {reason: Anything}, absent: true, for: 3s}
fixed:
  - event: {reason: Anything}
