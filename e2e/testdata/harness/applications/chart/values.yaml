greeting: hello
cache: {enabled: true}
