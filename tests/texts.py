"""Made-up support tickets, and a tiny sentence model."""

import json

import numpy as np
import onnx
import pytest
from huggingface_hub import try_to_load_from_cache
from onnx import TensorProto, helper, numpy_helper

MINILM = "Xenova/all-MiniLM-L6-v2"
needs_minilm = pytest.mark.skipif(
    not isinstance(try_to_load_from_cache(MINILM, "onnx/model_quantized.onnx"), str),
    reason=f"{MINILM} is not in the Hugging Face cache",
)

# For each language: what stands between words, filler words, and each topic's words.
LANGUAGES = {
    "english": (
        " ",
        "the my is and please it with a for I have",
        [
            "invoice,charged,refund,bill,credit card,credit card,payment,receipt",
            "password,login,locked,reset link,reset link,account,username,code",
            "parcel,courier,delivery,tracking number,tracking number,late,damaged,box",
        ],
    ),
    "german": (
        " ",
        "die der ist und ich mit ein nicht meine habe",
        [
            "Rechnung,Rechnungen,Zahlung,Betrag,Gutschrift,Mahnung,Lastschrift",
            "Passwort,Anmeldung,anmelden,gesperrt,Konto,Benutzername,Zugang",
            "Paket,Pakete,Lieferung,Bote,verspätet,Karton,Sendung",
        ],
    ),
    "chinese": (
        "",
        "的 我 了 是 在 和 也",
        [
            "发票,退款,付款,账单,信用卡,收据",
            "密码,登录,锁定,用户名,验证码,重置",
            "包裹,快递,送货,延迟,破损,物流",
        ],
    ),
    "japanese": (
        "",
        "の が を です に は",
        [
            "請求書,返金,支払,カード,領収書",
            "パスワード,ログイン,認証,再設定,暗証番号",
            "荷物,配達,遅延,破損,トラック",
        ],
    ),
    "thai": (
        "",
        "ของ และ ที่ ได้",
        ["ใบเสร็จ,คืนเงิน,ชำระ,บัตรเครดิต", "รหัสผ่าน,เข้าระบบ,บัญชี,ล็อก", "พัสดุ,จัดส่ง,ล่าช้า,กล่อง"],
    ),
}


def topic_words(language="english"):
    return [topic.split(",") for topic in LANGUAGES[language][2]]


def tickets(count=150, language="english", seed=0):
    """Texts on three topics, and each one's topic."""
    space, filler, _ = LANGUAGES[language]
    rng, topics = np.random.default_rng(seed), topic_words(language)

    def write(topic):
        pairs = zip(rng.choice(filler.split(), 4), rng.choice(topics[topic], 4), strict=True)
        return space.join(word for pair in pairs for word in pair)

    truth = [row % 3 for row in range(count)]
    return list(map(write, truth)), truth


def same_groups(labels, truth):
    return len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(set(truth))


WORDS = sorted({w for topic in topic_words() for phrase in topic for w in phrase.split()})


def tiny_model(folder, *, seed=0, files=(), quantised=False):
    """Write a model that looks up a vector for each word, close to those of the word's topic.

    Returns each word's vector. `files` holds further JSON files by their paths.
    """
    rng, vocabulary = np.random.default_rng(seed), ["[UNK]", *WORDS]
    table = rng.normal(0, 0.1, (len(vocabulary), 8)).astype(np.float32)
    for topic, phrases in enumerate(topic_words()):
        table[[vocabulary.index(w) for phrase in phrases for w in phrase.split()], topic] += 1
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["exact"])]
    if quantised:
        nodes += [
            helper.make_node("DynamicQuantizeLinear", ["exact"], ["bytes", "scale", "zero"]),
            helper.make_node("DequantizeLinear", ["bytes", "scale", "zero"], ["last_hidden_state"]),
        ]
    else:
        nodes.append(helper.make_node("Identity", ["exact"], ["last_hidden_state"]))
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, [None, None, 8])],
        [numpy_helper.from_array(table, "table")],
    )
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {
            "type": "WordLevel",
            "vocab": {word: place for place, word in enumerate(vocabulary)},
            "unk_token": "[UNK]",
        },
    }
    for name, content in {"tokenizer.json": tokenizer, **dict(files)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "model.onnx")
    return dict(zip(vocabulary, table, strict=True))
