{apiVersion: example.com/v1, kind: Shelf, metadata: {name: from-folder}, spec: {query: "sum((up))"}}
