# The team that api_team.py plays.
team: notes-api

agents:
  - name: planner
    role: Hands out the work and accepts it
  - name: server-dev
    role: Designs and builds the API
    supervisor: planner
    channels: [contract]
  - name: client-dev
    role: Builds its Python client
    supervisor: planner
    channels: [contract]
  - name: tester
    role: Tests the two together
    supervisor: planner

channels:
  - name: contract
    description: The API's interface
    subscribes: [client-dev]
