"""A small language model on the CPU, with the inputs and hidden states that a chat endpoint does not expose."""

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SMALLEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
