# The team that `sideband demo` plays. Its agents follow a script, and call no model.
team: demo

humans:
  - name: owner
    role: Runs the shop
    channels: [api, review]

agents:
  - name: lead
    role: Plans the work and accepts results
    supervisor: owner
    owners: [owner]
    channels: [api, review]
  - name: backend
    role: Builds the orders API
    supervisor: lead
    owners: [owner]
    groups: [builders]
    channels: [api, review]
  - name: frontend
    role: Builds the shop's pages
    watches: [backend]
    supervisor: lead
    owners: [owner]
    groups: [builders]
    channels: [api, review]
  - name: tester
    role: Writes and runs the end-to-end tests
    supervisor: lead
    owners: [owner]
    channels: [api, review]
  - name: writer
    role: Keeps the help pages true
    supervisor: lead
    channels: [api]
  - name: releaser
    role: Takes accepted work to production
    supervisor: owner
    owners: [owner]
    channels: [review]

channels:
  - name: api
    description: Changes to the interface
    subscribes: [backend, frontend, writer]
  - name: review
    description: Verdicts on finished work
    subscribes: [lead, releaser]
    events: [approve, request_changes]
