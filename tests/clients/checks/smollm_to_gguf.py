"""Usage: smollm_to_gguf.py MODEL_DIR OUT.gguf

Turns a downloaded HuggingFaceTB/SmolLM2-135M-Instruct folder into an f16 GGUF file.
Needs numpy and gguf only."""

import json
import pathlib
import sys

import gguf
import numpy as np

src = pathlib.Path(sys.argv[1])
cfg = json.loads((src / "config.json").read_text())
tok = json.loads((src / "tokenizer.json").read_text())
w = gguf.GGUFWriter(sys.argv[2], "llama")
w.add_block_count(cfg["num_hidden_layers"])
w.add_context_length(cfg["max_position_embeddings"])
w.add_embedding_length(cfg["hidden_size"])
w.add_feed_forward_length(cfg["intermediate_size"])
w.add_head_count(cfg["num_attention_heads"])
w.add_head_count_kv(cfg["num_key_value_heads"])
w.add_layer_norm_rms_eps(cfg["rms_norm_eps"])
w.add_rope_freq_base(cfg["rope_theta"])
vocab = sorted(tok["model"]["vocab"], key=tok["model"]["vocab"].get)
special = {t["content"] for t in tok["added_tokens"]}
w.add_tokenizer_model("gpt2")
w.add_tokenizer_pre("smollm")
w.add_token_list(vocab)
w.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in vocab])
w.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tok["model"]["merges"]])
w.add_bos_token_id(cfg["bos_token_id"])
w.add_eos_token_id(cfg["eos_token_id"])
w.add_add_bos_token(False)

raw = (src / "model.safetensors").read_bytes()
body = 8 + int.from_bytes(raw[:8], "little")
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, cfg["num_hidden_layers"])
half = cfg["hidden_size"] // cfg["num_attention_heads"] // 2
for name, t in json.loads(raw[8:body]).items():
    if name == "__metadata__":
        continue
    assert t["dtype"] == "BF16"
    lo, hi = t["data_offsets"]
    x = (np.frombuffer(raw, "u2", (hi - lo) // 2, body + lo).astype("u4") << 16).view("f4").reshape(t["shape"])
    if "q_proj" in name or "k_proj" in name:  # GGUF keeps each rotary pair on adjacent rows
        x = x[np.arange(len(x)).reshape(-1, 2, half).transpose(0, 2, 1).ravel()]
    w.add_tensor(names.get_name(name, try_suffixes=(".weight",)), x.astype("f2") if x.ndim == 2 else x)
w.write_header_to_file()
w.write_kv_data_to_file()
w.write_tensors_to_file()
w.close()
