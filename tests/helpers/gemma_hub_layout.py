"""Small random Gemma 3 models with the Hub's files, token ids and vocabulary sizes."""

import json
from importlib.resources import files

import torch
import transformers
from tokenizers import AddedToken, Tokenizer, models

from tests.helpers.commands import write_json
from tests.helpers.tiny_models import train_sentencepiece_like

PIECE_COUNT = 262_144
VOCAB_SIZES = {"gemma3-1b": PIECE_COUNT, "gemma3-4b": 262_208}
IMAGE_TOKENS = {
    "boi_token": "<start_of_image>",
    "eoi_token": "<end_of_image>",
    "image_token": "<image_soft_token>",
}
_NAMED_TOKENS = {f"{name}_token": f"<{name}>" for name in ("pad", "eos", "bos", "unk")}
_SPECIAL_TOKENS = [
    *_NAMED_TOKENS.values(),
    "<start_of_turn>",
    "<end_of_turn>",
    *IMAGE_TOKENS.values(),
]
_NEWLINES = ["\n" * length for length in range(1, 32)]
_PROCESSOR = {"processor_class": "Gemma3Processor"}
_TEXT_CONFIG = {
    "model_type": "gemma3_text",
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 6,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 32,
    "query_pre_attn_scalar": 32,
    "max_position_embeddings": 4096,
    "sliding_window": 512,
    "sliding_window_pattern": 6,
    "rope_theta": 1_000_000,
    "rope_local_base_freq": 10_000,
}


def _create_tokenizer():
    small_tokenizer = train_sentencepiece_like([])
    model = json.loads(small_tokenizer.to_str())["model"]
    pieces = [*_NAMED_TOKENS.values(), "<mask>", "[multimodal]"]
    pieces += [f"<unused{index}>" for index in range(99)]
    pieces += ["<start_of_turn>", "<end_of_turn>", *_NEWLINES]
    user_defined = [piece for piece in pieces if piece not in _SPECIAL_TOKENS]
    pieces += [piece for piece in model["vocab"] if piece not in pieces]
    pieces += [f"⁂{index}" for index in range(len(pieces), PIECE_COUNT)]
    pieces[255_999:256_001] = IMAGE_TOKENS["boi_token"], IMAGE_TOKENS["eoi_token"]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    merges = list(map(tuple, model["merges"]))
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, unk_token="<unk>", byte_fallback=True))
    tokenizer.normalizer, tokenizer.decoder = small_tokenizer.normalizer, small_tokenizer.decoder
    tokenizer.add_tokens([AddedToken(piece, normalized=False) for piece in user_defined])
    tokenizer.add_special_tokens(_SPECIAL_TOKENS)
    return tokenizer


def _create_config(size):
    text = _TEXT_CONFIG | {"vocab_size": VOCAB_SIZES[size]}
    common = {"eos_token_id": [1, 106], "torch_dtype": "bfloat16"}
    if size == "gemma3-1b":
        return text | common | {"architectures": ["Gemma3ForCausalLM"], "bos_token_id": 2}
    vision = {"model_type": "siglip_vision_model", "hidden_size": 16, "intermediate_size": 16}
    vision |= {"num_attention_heads": 2, "num_hidden_layers": 1, "vision_use_head": False}
    return common | {
        "architectures": ["Gemma3ForConditionalGeneration"],
        "model_type": "gemma3",
        "boi_token_index": 255_999,
        "eoi_token_index": 256_000,
        "image_token_index": PIECE_COUNT,
        "mm_tokens_per_image": 256,
        "text_config": text | {"rope_scaling": {"factor": 8.0, "rope_type": "linear"}},
        "vision_config": vision | {"image_size": 896, "patch_size": 14},
    }


def save_hub_model(size, directory):
    """Write the Hub's files for `size` to `directory`, except SentencePiece's `tokenizer.model`."""
    write_json(directory / "config.json", _create_config(size))
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(directory)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(directory)
    # The Hub's file has the keys of transformers 4.
    write_json(directory / "config.json", _create_config(size))
    tokenizer = _create_tokenizer()
    tokenizer.save(str(directory / "tokenizer.json"), pretty=False)
    added = {token.pop("id"): token for token in json.loads(tokenizer.to_str())["added_tokens"]}
    assert added[PIECE_COUNT]["content"] == IMAGE_TOKENS["image_token"]
    template = (files("trl") / "chat_templates" / "gemma3.jinja").read_text(encoding="utf-8")
    tokenizer_config = _NAMED_TOKENS | IMAGE_TOKENS | _PROCESSOR
    tokenizer_config |= {
        "tokenizer_class": "GemmaTokenizer",
        "add_bos_token": True,
        "added_tokens_decoder": added,
        "extra_special_tokens": IMAGE_TOKENS,
        "chat_template": template,
    }
    contents = {
        "tokenizer_config.json": tokenizer_config,
        "added_tokens.json": {IMAGE_TOKENS["image_token"]: PIECE_COUNT},
        "special_tokens_map.json": IMAGE_TOKENS
        | {name: {"content": token} for name, token in _NAMED_TOKENS.items()},
    }
    if size == "gemma3-4b":
        images = {"image_processor_type": "Gemma3ImageProcessor", "image_seq_length": 256}
        contents |= {
            "preprocessor_config.json": _PROCESSOR
            | images
            | {"size": {"height": 896, "width": 896}},
            "processor_config.json": _PROCESSOR | {"image_seq_length": 256},
            "chat_template.json": {"chat_template": template},
        }
    for name, content in contents.items():
        write_json(directory / name, content)
    return directory
