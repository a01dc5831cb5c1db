# A team file. Apply it with `sideband team apply FILE`, and again after each change.
team: bookshop

humans:
  - name: owner
    channels: [api]

agents:
  - name: lead
    role: Plans the work and accepts results
    supervisor: owner          # may `direct` this agent, and gets its `report`s
    owners: [owner]            # humans who may `pair` with it
    channels: [api, review]    # may read and post
  - name: backend
    role: Builds the orders API
    duties: [Post every change of the interface to api]   # told at its start, like inputs and outputs
    supervisor: lead
    owners: [owner]
    groups: [builders]         # its status also goes to status.group.builders
    channels: [api, review]
  - name: frontend
    role: Builds the shop's pages
    watches: [backend]         # hears that member's milestones unasked
    supervisor: lead
    owners: [owner]
    groups: [builders]
    channels: [api, review]

channels:
  - name: api
    description: Changes to the interface
    subscribes: [backend, frontend]      # get every post as mail
  - name: review
    description: Verdicts on finished work
    subscribes: [lead]
    events: [approve, request_changes]   # any other type is refused

# A team file can also hold limits, alert routes, webhooks, timers, budgets and triggers.
