"""The reference team's NumPy model against transformers, and its request for vLLM against PyTorch's own loader."""

import base64
import io

import numpy as np
import pytest
import torch
from reference_team import soft_prompts, vllm
from reference_team.model import DEFAULT_MODEL, SMALLEST_MODEL
from reference_team.model.llama import Llama
from transformers import AutoModelForCausalLM, AutoTokenizer

# Longer than the model reads at once.
NOTES = " ".join(f"Shelf {n} holds {n * 7} books." for n in range(60))
CHAT = [{"role": "system", "content": NOTES}, {"role": "user", "content": "Describe shelf 12, in one sentence."}]


@pytest.mark.parametrize("name", [SMALLEST_MODEL, DEFAULT_MODEL])
@torch.no_grad()
def test_tokens_and_hidden_states_agree(name: str) -> None:
    ours, theirs = Llama(name), AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    text = AutoTokenizer.from_pretrained(name).apply_chat_template(
        CHAT, add_generation_prompt=True, return_tensors="pt", return_dict=True
    )
    assert text["input_ids"][0].tolist() == ours.vocabulary.prompt(CHAT)

    prompt = soft_prompts.embed(ours, CHAT)
    state = theirs.model(**text).last_hidden_state[0, -1].numpy()
    np.testing.assert_allclose(soft_prompts.think(ours, prompt, 1)[0], state, atol=1e-2)

    greedy = {"max_new_tokens": 24, "do_sample": False}
    from_text = theirs.generate(**text, **greedy)[0, len(prompt) :].tolist()
    assert ours.generate(prompt, 24) == [token for token in from_text if token != ours.vocabulary.end_of_turn]

    encoded = vllm.completion_request(name, prompt, 24)["prompt_embeds"]
    loaded = torch.load(io.BytesIO(base64.b64decode(encoded, validate=True)), weights_only=True, map_location="cpu")
    assert loaded.numpy().tobytes() == prompt.tobytes()
    assert theirs.generate(inputs_embeds=loaded[None], **greedy)[0].tolist() == from_text
