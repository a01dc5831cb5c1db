"""A planner, a retriever, an executor and a writer that answer questions together. See docs/experiment.md."""
