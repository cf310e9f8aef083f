apiVersion: example.com/v1
kind: Ticket
metadata: {name: first}
