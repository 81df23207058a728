"""mmagen.from_pretrained on checkpoints that the quantisers' own tools wrote.

checkpoints/README.md says how they were made, and what their own loaders gave.
"""

import copy
import json
import os
import shutil
from pathlib import Path

import peft
import pytest
import torch
import transformers
from conftest import distance
from safetensors.torch import load_file, save_file

import mmagen
from mmagen.nn import GatedMLP, QuantisedExperts, QuantisedLinear

FOLDER = Path(os.environ.get("MMAGEN_TEST_CHECKPOINTS", Path(__file__).parent / "checkpoints"))
KINDS = sorted(path.parent.name for path in FOLDER.glob("*/config.json"))


def loaded(site, folder, **options):
    return mmagen.from_pretrained(folder, simulate=site.simulate, **options)


def logits(model, kind="gptq"):
    ids = load_file(FOLDER / kind / "expected.safetensors")["input_ids"]
    with torch.no_grad():
        return model(ids.to(model.device)).logits


def changed(tmp_path, kind, settings=None, tensors=None):
    """A copy, whose quantization_config and tensors each went through a function."""
    folder = shutil.copytree(FOLDER / kind, tmp_path / str(len([*tmp_path.iterdir()])))
    config = json.loads((folder / "config.json").read_text())
    state = load_file(FOLDER / kind / "model.safetensors")
    if settings:
        config["quantization_config"] = settings(config["quantization_config"])
    (folder / "config.json").write_text(json.dumps(config))
    save_file(tensors(state) if tensors else state, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize("kind", KINDS)
def test_gives_what_its_own_loader_does_and_saves_what_it_read(site, tmp_path, kind):
    model = loaded(site, FOLDER / kind)
    expected = load_file(FOLDER / kind / "expected.safetensors")
    assert any(isinstance(x, QuantisedLinear | QuantisedExperts) for x in model.modules())
    # Where activations are quantised, inputs that differ in their last bit get other codes.
    limit = 0.1 if "fp8" in kind or kind == "ct_int8" else 0.02
    wanted = expected.pop("logits")
    assert distance(logits(model, kind)[..., : wanted.shape[-1]], wanted) < limit
    x = expected.pop("x").to(model.device, model.dtype)
    del expected["input_ids"]
    # compressed-tensors divides by 127.5 for its int8, and ModelOpt rounds its inputs twice.
    limit = 0.015 if kind in ("ct_int8", "modelopt_fp8") else 0.006
    for name, y in expected.items():
        layer = model.get_submodule(name)
        assert distance(layer(x[:, : layer.in_features]), y) < limit, name

    model.save_pretrained(tmp_path)
    saved, read = (load_file(each / "model.safetensors") for each in (tmp_path, FOLDER / kind))
    assert saved.keys() == read.keys()
    for name, tensor in read.items():
        assert torch.equal(saved[name].float(), tensor.float()), name
    settings = [json.loads((x / "config.json").read_text()) for x in (tmp_path, FOLDER / kind)]
    assert settings[0]["quantization_config"] == settings[1]["quantization_config"]


@pytest.mark.parametrize("kind", ["ct_fp8", "ct_fp8_experts", "modelopt_fp8"])
def test_fast_accumulation(site, kind):
    model = loaded(site, FOLDER / kind, fast_accumulate=True)
    assert "fast_accumulate" in model.model.layers[0].self_attn.o_proj._weights.call(0).spec
    wanted = load_file(FOLDER / kind / "expected.safetensors")["logits"]
    assert distance(logits(model, kind)[..., : wanted.shape[-1]], wanted) < 0.1


def seeded(kind, tmp_path, **sizes):
    """A plain checkpoint, with tied embeddings."""
    config = transformers.AutoConfig.from_pretrained(FOLDER / kind, **sizes)
    del config.quantization_config
    config.tie_word_embeddings = True
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    for parameter in model.parameters():
        if parameter.dim() > 1:
            parameter.data.normal_(std=0.1)
    model.save_pretrained(tmp_path / "plain")
    return model


@pytest.mark.parametrize("kind", ["ct_int4", "ct_fp8_experts", "gpt_oss_mxfp4"])
def test_plain_checkpoints_and_rounding_them(site, tmp_path, kind):
    stock = seeded(kind, tmp_path)
    model = loaded(site, tmp_path / "plain")
    assert not any(type(x) is torch.nn.Linear for x in model.modules())
    assert any(isinstance(x, GatedMLP | mmagen.nn.Experts) for x in model.modules())
    assert model.lm_head.weight is model.get_input_embeddings().weight
    assert distance(logits(model), logits(stock)) < 0.02
    rounded = loaded(site, tmp_path / "plain", format="int8_weights")
    assert type(rounded.lm_head) is mmagen.nn.Linear
    assert 0 < distance(logits(rounded), logits(stock)) < 0.04
    rounded.save_pretrained(tmp_path / "rounded")
    assert torch.equal(logits(loaded(site, tmp_path / "rounded")), logits(rounded))


def test_a_model_with_a_vision_tower_and_renamed_keys(site, tmp_path):
    sizes = dict.fromkeys(["num_hidden_layers", "num_attention_heads"], 1)
    sizes |= {"hidden_size": 32, "intermediate_size": 64}
    config = transformers.Gemma3Config(
        text_config=sizes | {"num_key_value_heads": 1, "head_dim": 32, "vocab_size": 32},
        vision_config=sizes | {"image_size": 28, "patch_size": 14},
        mm_tokens_per_image=4,
    )
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    mmagen.convert(model.to(site.device).eval(), "int8_weights", simulate=site.simulate)
    model.save_pretrained(tmp_path)
    assert distance(logits(loaded(site, tmp_path)), logits(model)) < 0.01


def test_generates_and_compiles_whole(site):
    model = loaded(site, FOLDER / "gptq_act_order")
    ids = torch.tensor([[3, 4, 5]], device=site.device)
    tokens = model.generate(ids, max_new_tokens=2, do_sample=False)
    wanted = model(tokens[:, :-1]).logits
    assert tokens[0, -1] == wanted[0, -1].argmax()
    assert distance(site.compiled(model)(tokens[:, :-1], use_cache=False).logits, wanted) < 0.02


def test_lora_trains(site):
    settings = peft.LoraConfig(r=4, target_modules=["q_proj", "gate_proj"])
    model = peft.get_peft_model(loaded(site, FOLDER / "ct_int4"), settings)
    trained = {name: x for name, x in model.named_parameters() if x.requires_grad}
    ids, losses = torch.arange(8, device=site.device)[None], []
    optimiser = torch.optim.SGD(trained.values(), 0.3)
    for _ in range(3):
        optimiser.zero_grad()
        losses.append(model(ids, labels=ids).loss)
        losses[-1].backward()
        optimiser.step()
    assert losses[0] > losses[1] > losses[2]
    assert all(x.grad.any() for x in trained.values())
    assert sum("gate_proj" in name for name in trained) == len(trained) / 2


def test_files_as_they_are_found(site, tmp_path):
    """In shards, without a head, with AutoGPTQ's biases of zeros, with only ModelOpt's file."""
    model = loaded(site, FOLDER / "gptq")
    model.save_pretrained(tmp_path / "shards", max_shard_size="10KB")
    assert len([*(tmp_path / "shards").glob("*.safetensors")]) > 2
    again = loaded(site, tmp_path / "shards")
    again.save_pretrained(
        tmp_path / "shards", max_shard_size="10KB"
    )  # Over the files that it maps.
    for each in again, loaded(site, tmp_path / "shards"):
        assert torch.equal(logits(copy.deepcopy(each)), logits(model))
    headless = loaded(site, FOLDER / "gptq", model_class=transformers.AutoModel)
    assert isinstance(headless.layers[0].mlp.down_proj, QuantisedLinear)
    bias = {"model.layers.0.mlp.down_proj.bias": torch.zeros(model.config.hidden_size)}
    folder = changed(tmp_path, "gptq", tensors=lambda state: state | bias)
    assert torch.equal(logits(loaded(site, folder)), logits(model))
    folder = changed(tmp_path, "modelopt_nvfp4", settings=lambda _: None)
    assert torch.equal(
        logits(loaded(site, folder)), logits(loaded(site, FOLDER / "modelopt_nvfp4"))
    )


def test_the_tensors_decide_where_a_config_is_wrong(site, tmp_path):
    folder = changed(tmp_path, "gptq_act_order", lambda x: x | {"sym": True, "desc_act": False})
    assert torch.equal(
        logits(loaded(site, folder)), logits(loaded(site, FOLDER / "gptq_act_order"))
    )


def without(name):
    return lambda state: {key: x for key, x in state.items() if not key.endswith(name)}


@pytest.mark.parametrize(
    ("kind", "settings", "tensors", "words"),
    [
        ("gptq", {"quant_method": "bitsandbytes"}, None, 'not "bitsandbytes"'),
        ("gptq", {"bits": 3}, None, "quantization_config.bits: expected 4 or 8, not 3"),
        ("gptq", {"checkpoint_format": "marlin"}, None, 'not "marlin"'),
        ("gptq", {"rotation": "hadamard"}, None, "quantization_config.rotation: "),
        ("gptq", {"group_size": 16}, None, r"_proj: (qzeros|scales) is torch"),
        ("gptq", {"dynamic": {".*o_proj": {"bits": 8}}}, None, "o_proj: q[a-z]+ is torch"),
        ("gptq", None, None, "which no quantization_config explains"),
        ("gptq", {}, without("up_proj.scales"), "up_proj: it lacks scales"),
        ("gptq", {}, without("model.norm.weight"), "lacks model.norm.weight"),
        ("awq", {"version": "gemv"}, None, 'version: expected gemm, not "gemv"'),
        ("ct_fp8", {"transform_config": {"config_groups": {}}}, None, "transform_config"),
        ("ct_fp8", {"sparsity_config": {"format": "sparse-bitmask"}}, None, "sparse-bitmask"),
        ("ct_fp8", {}, without("v_proj.weight_scale"), "v_proj: it lacks weight_scale"),
        ("ct_fp8_experts", {}, without("2.w3.weight_scale"), "experts: 2.w3: it lacks"),
        ("deepseek_fp8", {"scale_fmt": "ue8m0"}, None, "not powers of two"),
        ("modelopt_fp8", {"quant_algo": "W4A8_AWQ"}, None, 'not "W4A8_AWQ"'),
    ],
)
def test_refuses_by_name(simulator, tmp_path, kind, settings, tensors, words):
    folder = changed(tmp_path, kind, lambda x: None if settings is None else x | settings, tensors)
    with pytest.raises(ValueError, match=words):
        loaded(simulator, folder)


def test_wrong_options(simulator):
    with pytest.raises(ValueError, match="is quantised already"):
        loaded(simulator, FOLDER / "gptq", format="awq")
    with pytest.raises(ValueError, match=r"dtype is torch\.float32"):
        loaded(simulator, FOLDER / "gptq", dtype=torch.float32)
    with pytest.raises(TypeError, match="no device_map"):
        loaded(simulator, FOLDER / "gptq", device_map="auto")
