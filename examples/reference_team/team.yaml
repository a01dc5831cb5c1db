# Each agent announces its capability when it starts. `owner`, the implied human, asks the questions.
team: reference

agents:
  - name: planner
    role: Decides what a question needs, and hands out the work
  - name: retriever
    role: Finds passages in the library
    supervisor: planner
  - name: executor
    role: Writes a program, and runs it in a sandbox
    supervisor: planner
  - name: writer
    role: Words an answer from passages
    supervisor: planner
