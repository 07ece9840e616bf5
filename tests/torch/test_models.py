"""Published architectures, small and with random weights, on the emulator."""

import pytest
import torch

import ptogen

transformers = pytest.importorskip("transformers")
pytestmark = [pytest.mark.usefixtures("fresh_torch"), pytest.mark.slow]
SIZES = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}


def test_a_llama_generates_with_its_cache_and_later_tokens_compile_nothing(monkeypatch):
    from ptogen.torch_backend import builds

    config = transformers.LlamaConfig(vocab_size=300, num_key_value_heads=2, eos_token_id=None, **SIZES)
    model, prompt = transformers.LlamaForCausalLM(config).eval(), torch.randint(3, 300, (1, 7))

    def generate(count):
        options = {"do_sample": False, "output_logits": True, "return_dict_in_generate": True}
        return model.generate(prompt, max_new_tokens=count, **options).logits

    want = generate(8)
    model.forward = torch.compile(model.forward, backend="ptogen", fullgraph=True)
    generate(4)
    monkeypatch.setattr(builds, "compile_source", None)
    with ptogen.record() as reports:
        torch.testing.assert_close(generate(8), want, rtol=1e-4, atol=1e-4)
    assert "model.layers.1.self_attn" in [row.name for row in ptogen.summarize(reports).modules]


def test_an_encoder_decoder():
    config = transformers.T5Config(vocab_size=300, d_model=64, d_kv=16, d_ff=96, num_layers=2, num_heads=4)
    model, tokens = transformers.T5Model(config).eval(), torch.randint(3, 300, (2, 19))
    inputs = {"input_ids": tokens, "attention_mask": (tokens > 40).long(), "decoder_input_ids": tokens[:, :7]}
    with torch.no_grad():
        got = torch.compile(model, backend="ptogen", fullgraph=True)(**inputs).last_hidden_state
        torch.testing.assert_close(got, model(**inputs).last_hidden_state, rtol=1e-4, atol=1e-4)


def test_a_mixture_of_experts_and_its_gradients():
    config = transformers.MixtralConfig(vocab_size=300, num_key_value_heads=2, num_local_experts=4, **SIZES)
    model, tokens = transformers.AutoModelForCausalLM.from_config(config).eval(), torch.randint(3, 300, (2, 9))

    def outcome(run):
        result = run(tokens, labels=tokens)
        return result.logits, torch.autograd.grad(result.loss, list(model.parameters()))

    got = outcome(torch.compile(model, backend="ptogen", fullgraph=True))
    torch.testing.assert_close(got, outcome(model), rtol=1e-3, atol=1e-4)


def test_a_vision_transformer_and_its_gradients():
    config = transformers.ViTConfig(image_size=32, patch_size=8, num_labels=5, **SIZES)
    model, images = transformers.ViTForImageClassification(config).eval(), torch.randn(2, 3, 32, 32)

    def outcome(run):
        result = run(images, labels=torch.tensor([1, 4]))
        return result.logits, torch.autograd.grad(result.loss, list(model.parameters()))

    got = outcome(torch.compile(model, backend="ptogen", fullgraph=True))
    torch.testing.assert_close(got, outcome(model), rtol=1e-3, atol=1e-4)
