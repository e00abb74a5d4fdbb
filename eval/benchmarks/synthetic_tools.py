"""Synthetic tools for scaling benchmarks, in English or Korean. No heuristic is tuned to them."""

from itertools import product
from random import Random
from typing import Any

_RESOURCES = {
    "shipment": "화물",
    "invoice": "청구서",
    "greenhouse": "온실",
    "lesson": "수업",
    "locker": "사물함",
    "warranty": "보증서",
    "campsite": "야영장",
    "prescription": "처방전",
    "permit": "허가증",
    "donation": "기부금",
    "exhibit": "전시물",
    "scooter": "스쿠터",
    "survey": "설문",
}
_ACTIONS = {
    "find": "검색",
    "create": "생성",
    "cancel": "취소",
    "get": "조회",
    "update": "수정",
    "share": "공유",
    "reserve": "예약",
    "delete": "삭제",
    "check": "확인",
}
_STRING = {"type": "string"}
_PARAMETERS: dict[str, tuple[str, dict[str, Any]]] = {
    "city": ("도시", _STRING),
    "owner_name": ("소유자 이름", _STRING),
    "note": ("메모", _STRING),
    "contact_email": ("연락할 이메일", _STRING | {"format": "email"}),
    "due_date": ("마감 날짜", _STRING | {"format": "date"}),
    "reference_code": ("참조 코드", _STRING | {"pattern": "^[A-Z]{2}-[0-9]{4}$"}),
    "priority": ("우선순위", _STRING | {"enum": ["low", "normal", "urgent"]}),
    "status": ("상태", _STRING | {"enum": ["open", "pending", "closed"]}),
    "quantity": ("수량", {"type": "integer", "minimum": 1, "maximum": 500}),
    "budget": ("예산", {"type": "number", "minimum": 0}),
    "insured": ("보험 가입 여부", {"type": "boolean"}),
    "tags": ("태그", {"type": "array", "items": _STRING}),
}


def make_synthetic_tools(count: int, korean: bool = False) -> list[dict[str, Any]]:
    """Return `count` OpenAI tools, at most 117, with Korean descriptions if `korean` is set.

    Each has one to five parameters, of which the first half are required.
    """
    rng, pairs = Random(0), list(product(_ACTIONS, _RESOURCES))
    rng.shuffle(pairs)
    tools = []
    for index, (action, resource) in enumerate(pairs[:count]):
        properties = {}
        for name in rng.sample(list(_PARAMETERS), 1 + (index + 2) % 5):
            korean_description, schema = _PARAMETERS[name]
            parameter_description = (
                korean_description if korean else f"The {name.replace('_', ' ')}."
            )
            properties[name] = schema | {"description": parameter_description}
        required = list(properties)[: (len(properties) + 1) // 2]
        description = (
            f"{_RESOURCES[resource]} {_ACTIONS[action]}"
            if korean
            else f"{action.title()} the {resource}."
        )
        parameters = {"type": "object", "properties": properties, "required": required}
        function = {"name": f"{action}_{resource}", "description": description}
        tools.append({"type": "function", "function": function | {"parameters": parameters}})
    return tools
