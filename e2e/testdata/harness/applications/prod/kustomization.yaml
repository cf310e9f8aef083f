resources: [../base]
labels: [{pairs: {tier: prod}}]
