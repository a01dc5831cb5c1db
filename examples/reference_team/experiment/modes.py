"""The ways in which the team is run."""

MODES = {
    "text": "Plain messages. Up to three passages go whole to their reader. The writer words every answer.",
    "lean": "Plain messages, with the typed team's economies: only the best passages, and no writer for a number.",
    "protocol": "Typed tasks, dispatched by capability. Passages travel whole, and the best are read first.",
    "state": "The same, with passages as references that their reader fetches.",
    "structured": "The same, with answers reused from memory, which starts empty.",
    "warm": "That team, asked the same questions again.",
}
PLAIN = ("text", "lean")
REUSING = ("structured", "warm")
