"""Valid requests and their responses."""

from collections.abc import Sequence
from random import Random
from typing import Any, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

CHAT = "POST /v1/chat/completions"
EMBED = "POST /v1/embeddings"
PREDICT = "POST /v1/models/{model_name}/predict"
PROSE = (
    "please sum up the order history for my account and say why the last invoice "
    "was late in café 東京 shipping refund table chart weekly report draft reply"
)
WORDS = PROSE.split()


class Dice:
    """Draws built on `Random.random` alone, whose sequence Python keeps stable."""

    def __init__(self, seed: int) -> None:
        self.unit = Random(seed).random

    def chance(self, share: float) -> bool:
        return self.unit() < share

    def integer(self, low: int, high: int) -> int:
        return low + int(self.unit() * (high - low + 1))

    def number(self, low: float, high: float, digits: int = 4) -> float:
        return round(low + self.unit() * (high - low), digits)

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.unit() * len(options))]

    def text(self, low: int, high: int) -> str:
        return " ".join(self.pick(WORDS) for _ in range(self.integer(low, high)))

    def token(self, prefix: str) -> str:
        return f"{prefix}-{self.integer(0, 2**40):010x}"


def picture_message(dice: Dice, detail: str) -> Json:
    image = {"file_id": dice.token("file"), "detail": detail}
    parts = [{"type": "text", "text": dice.text(3, 8)}, {"type": "image", "image": image}]
    return {"role": "user", "content": parts}


def chat(dice: Dice) -> tuple[str, Json, Json]:
    messages: list[Json] = []
    if dice.chance(0.6):
        messages.append({"role": "system", "content": dice.text(4, 9)})
    if dice.chance(0.35):
        messages.append({"role": "user", "content": dice.text(3, 10)})
        if dice.chance(0.3):
            call = dice.token("call")
            messages.append({"role": "assistant", "content": None})
            messages.append({"role": "tool", "content": dice.text(2, 6), "tool_call_id": call})
        else:
            messages.append({"role": "assistant", "content": dice.text(3, 10)})
    if dice.chance(0.2):
        messages.append(picture_message(dice, dice.pick(["auto", "low", "high"])))
    else:
        messages.append({"role": "user", "content": dice.text(4, 16)})
    request: Json = {
        "model": dice.pick(["atlas-2", "atlas-2-mini"]),
        "messages": messages,
        "max_tokens": dice.pick([64, 256, 1024, 4096]),
    }
    if dice.chance(0.6):
        request["temperature"] = dice.number(0, 1, 2)
    if dice.chance(0.2):
        request["seed"] = dice.integer(0, 10**6)
    if dice.chance(0.3):
        request["stream"] = False
    if dice.chance(0.4):
        request["user"] = f"u-{dice.integer(1, 10**6)}"
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": dice.text(4, 20)},
        "finish_reason": dice.pick(["stop", "stop", "stop", "length", "tool_calls"]),
    }
    prompt = dice.integer(8, 900)
    usage = {"prompt_tokens": prompt, "total_tokens": prompt + dice.integer(1, 64)}
    response = {"id": dice.token("cmpl"), "choices": [choice], "usage": usage}
    return "/v1/chat/completions", request, response


def embed(dice: Dice) -> tuple[str, Json, Json]:
    texts = [dice.text(4, 12) for _ in range(dice.integer(1, 3))]
    request: Json = {
        "model": dice.pick(["embed-small", "embed-large"]),
        "input": texts if len(texts) > 1 else texts[0],
    }
    if dice.chance(0.5):
        request["pooling"] = dice.pick(["mean", "cls"])
    data = [
        {"index": index, "embedding": [dice.number(-1, 1) for _ in range(16)]}
        for index in range(len(texts))
    ]
    return "/v1/embeddings", request, {"data": data}


def predict(dice: Dice) -> tuple[str, Json, Json]:
    rows = [
        {
            "amount": dice.number(0, 900, 2),
            "channel": dice.pick(["web", "app", "store"]),
            "features": [dice.number(-3, 3, 3) for _ in range(8)],
        }
        for _ in range(dice.integer(1, 4))
    ]
    labels = ["approve", "review", "decline"]
    predictions = [{"label": dice.pick(labels), "score": dice.number(0, 1)} for _ in rows]
    path = f"/v1/models/{dice.pick(['fraud', 'credit', 'returns'])}/predict"
    if dice.chance(0.2):
        path += f"?trace={dice.token('t')}"
    request = {"model_version": dice.pick(["v2.0.0", "v2.1.0"]), "rows": rows}
    return path, request, {"predictions": predictions}


BUILDERS = {CHAT: chat, EMBED: embed, PREDICT: predict}
OPERATION_MIX = [CHAT] * 7 + [EMBED] + [PREDICT] * 2
