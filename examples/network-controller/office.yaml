apiVersion: example.com/v1
kind: Network
metadata:
  name: office
spec:
  cidr: 10.0.0.0/24
  gateway: 10.0.0.1
