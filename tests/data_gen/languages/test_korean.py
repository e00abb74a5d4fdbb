"""Korean particles, formatting, politeness and schema-derived templates."""

import json
import re
from datetime import date, time, timedelta
from random import Random

import jsonschema
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from tests.helpers.commands import read_jsonl, run_cli, write_json
from tests.helpers.generated_rows import (
    STRICT_TOOLS,
    get_user_text,
    list_row_calls,
)
from tests.helpers.sample_tools import EDGE_CASE_TOOLS, GARDEN_TOOLS, make_tool
from tooltune import load_tools
from tooltune.data_gen.generate import build_phrasebook, generate_dataset
from tooltune.data_gen.languages.korean import KOREAN, formatting, lexicon
from tooltune.data_gen.languages.korean.particles import PAIRS, with_particles
from tooltune.data_gen.languages.korean.politeness import politely
from tooltune.data_gen.languages.korean.tool_intent import infer_tool_intent
from tooltune.data_gen.phrasebook import read_phrasebook
from tooltune.data_gen.templates import ArgumentSpan, TemplateCompiler
from tooltune.runs.recipe import Recipe


def make_schema(description, type="string", **keywords):
    return {"type": type, "description": description, **keywords}


TOOLS = [
    make_tool(
        "getAirQuality",
        "특정 지역의 현재 미세먼지 농도를 알려줍니다.",
        ["location"],
        location=make_schema("농도를 조회할 지역의 이름 (예: 서울, 수원)"),
    ),
    make_tool(
        "bookTable",
        "식당을 예약하는 함수",
        ["restaurant", "date", "party_size"],
        restaurant=make_schema("예약할 식당 이름"),
        date=make_schema("예약 날짜 (YYYY-MM-DD)"),
        time=make_schema("예약 시간"),
        party_size=make_schema("예약 인원 수", "integer"),
        window=make_schema("창가 자리 여부", "boolean"),
    ),
    make_tool(
        "sendMoney",
        "지정한 사람에게 돈을 송금합니다.",
        ["recipient", "amount"],
        recipient=make_schema("돈을 받을 사람"),
        amount=make_schema("송금할 금액입니다.", "number"),
        memo=make_schema("함께 남길 메모"),
    ),
    make_tool(
        "searchBus",
        "출발지와 도착지를 입력받아 고속버스 시간표를 검색합니다.",
        ["origin", "destination"],
        origin=make_schema("출발 도시"),
        destination=make_schema("도착 도시"),
        grade=make_schema("좌석 등급. basic(일반), deluxe(우등)", enum=["basic", "deluxe"]),
        night=make_schema("심야 버스를 포함할지 여부", "boolean"),
    ),
    make_tool(
        "addToCart",
        "상품을 장바구니에 추가합니다.",
        ["product"],
        product=make_schema("상품명"),
        quantity=make_schema("수량", "integer", minimum=1, maximum=20),
    ),
    make_tool(
        "setLight",
        "방의 조명을 제어합니다.",
        ["room", "state"],
        room=make_schema("조명이 있는 방"),
        state=make_schema("전원 상태", enum=["on", "off"]),
        brightness=make_schema("밝기(%)", "integer", minimum=1, maximum=100),
    ),
    make_tool(
        "createMeeting",
        "새로운 회의 일정 생성",
        ["title"],
        title=make_schema("회의 제목"),
        attendees=make_schema("참석자 이름 목록", "array", items={"type": "string"}),
        reminder=make_schema(
            "알림 설정",
            "object",
            properties={"minutes": make_schema("알림 간격 (분)", "integer")},
            required=["minutes"],
        ),
    ),
    make_tool("listCoupons", "사용 가능한 쿠폰을 보여 줍니다."),
]
PHARMACY = make_tool("findPharmacy", "약국을 찾습니다.", ["location"], location=make_schema("지역"))
FREE_TEXT = {"location", "restaurant", "time", "recipient", "memo", "origin", "product", "title"}


def generate_training_rows(tools, rows=500, seed=0, phrasebook=None):
    tools = load_tools(tools)
    recipe = Recipe(rows=rows, seed=seed, date_in_prompt=True)
    return generate_dataset(tools, build_phrasebook(tools, "ko", phrasebook), recipe).splits[
        "train"
    ]


@seed(0)
@given(
    st.text(), st.integers(0, 18), st.integers(0, 20), st.integers(0, 27), st.sampled_from(PAIRS)
)
def test_particle_agrees_with_the_final_consonant(start, initial, vowel, final, pair):
    word = start + chr(0xAC00 + (initial * 21 + vowel) * 28 + final)
    closed, open_ = pair.split("/")
    expected = open_ if final == 0 or (final == 8 and pair == "으로/로") else closed
    assert with_particles(pair, word) == with_particles(pair, f'"{word}"') == expected


@pytest.mark.parametrize(
    "expected",
    "1로 2로 3으로 7로 10으로 2.5로 30%로 5kg으로 3km로 URL로 KRW로 IBM으로 Apple로 Zoom으로 "
    "Slack으로 Tesla로 iPhone으로 a@b.com으로 a@b.kr로".split(),
)
def test_particle_agrees_with_the_pronunciation_of_digits_and_latin_letters(expected):
    assert with_particles(re.sub("으?로$", "으로/로", expected)) == expected


def sample_outputs(function, *arguments):
    return {function(*arguments, Random(index)) for index in range(300)}


def test_numbers_and_counter_words_are_formatted():
    assert sample_outputs(formatting.format_number, 30_000) == {"3만", "30000", "30,000"}
    assert "1억 2500만" in sample_outputs(formatting.format_number, 125_000_000)
    assert "3만 5천" in sample_outputs(formatting.format_number, 35_000)
    assert {"만 5천", "1만 5천"} <= sample_outputs(formatting.format_number, 15_000)
    assert "억" not in sample_outputs(formatting.format_number, 100_000_000)
    assert sample_outputs(formatting.format_number, 2024) == {"2024"}

    def sample_sentences(number, unit):
        segments = [ArgumentSpan("n", number), unit]
        return {
            text.rstrip(".")
            for text in sample_outputs(
                lambda rng: KOREAN.format_user_message([segments], rng, True)
            )
        }

    assert sample_sentences("2", "명이/가") == {"2명이", "두 명이"}
    assert sample_sentences("34", "살") == {"34살", "서른네 살"}
    assert sample_sentences("2", "개월") == {"2개월"}
    assert "3만 원" in sample_sentences("3만", "원")


def test_dates_and_times_are_formatted():
    monday = date(2025, 3, 3)
    assert {"내일", "3월 4일"} <= sample_outputs(formatting.format_date, date(2025, 3, 4), monday)
    assert "이번 주 금요일" in sample_outputs(formatting.format_date, date(2025, 3, 7), monday)
    assert "다음 주 월요일" in sample_outputs(formatting.format_date, monday, date(2025, 2, 27))
    assert sample_outputs(formatting.format_date, monday, None) == {"2025년 3월 3일", "2025-03-03"}
    assert {"오후 세 시 반", "오후 3시 30분", "15:30"} <= sample_outputs(
        formatting.format_time, time(15, 30)
    )
    assert sample_outputs(formatting.format_time, time(0)) == {
        "새벽 12시",
        "새벽 열두 시",
        "0시",
        "00:00",
    }


@pytest.mark.parametrize(
    ("description", "thing", "verb"),
    [
        ("특정 지역의 현재 날씨를 알려줍니다", "현재 날씨", "알려"),
        ("회의 일정을 삭제하는 함수입니다.", "회의 일정", "지워"),
        ("주어진 책에 대한 상세 정보를 조회하여 결과를 반환합니다.", "책 상세 정보", "알려"),
        ("이동 경로(도보)를 검색", "이동 경로", "찾아"),
        ("등록된 일정에 대해 검색", "일정", "찾아"),
        ("매장에 상품 재고가 있는지 확인합니다.", "상품 재고", "알려"),
        ("인원을 입력받아 지불할 금액을 계산한다.", "지불할 금액", "계산해"),
        ("주차 요금 계산", "주차 요금", "계산해"),
    ],
)
def test_tool_intent_is_inferred_from_the_description(description, thing, verb):
    intent = infer_tool_intent(load_tools([make_tool("tool", description)])[0], [])
    assert intent.thing == thing
    assert verb in intent.group.says


@pytest.mark.parametrize(
    "tools", [TOOLS, GARDEN_TOOLS, EDGE_CASE_TOOLS, STRICT_TOOLS], ids=lambda t: str(len(t))
)
def test_calls_are_schema_valid_and_no_placeholder_remains(tools):
    schemas = {item["function"]["name"]: item["function"]["parameters"] for item in tools}
    unused = {(name, item) for name, schema in schemas.items() for item in schema["properties"]}
    rows = generate_training_rows(tools)
    for _, call in list_row_calls(rows):
        checker = jsonschema.FormatChecker()
        jsonschema.validate(call.arguments, schemas[call.name], format_checker=checker)
        unused -= {(call.name, item) for item in call.arguments}
    assert not unused
    text = " ".join(m.content or "" for row in rows for m in row.messages)
    assert not re.findall("|".join([*PAIRS, "LABEL", "UNIT", "\0"]), text)


def test_free_text_values_are_copied_from_the_request_and_diverse():
    values = []
    for row, call in list_row_calls(generate_training_rows(TOOLS)):
        call_values = [value for name, value in call.arguments.items() if name in FREE_TEXT]
        call_values += call.arguments.get("attendees", [])
        assert all(value in get_user_text(row) for value in call_values)
        values += call_values
    assert len(set(values)) > 0.7 * len(values) > 200


def test_argument_phrases_precede_a_user_template(tmp_path):
    entry = {"requests": ["{recipient}이/가 받게 쏴"], "parameters": {}}
    entry["parameters"]["amount"] = {"values": [{"between": [1000, 9000], "step": 1000}]}
    entry["parameters"]["amount"]["statements"] = []
    entry["parameters"]["memo"] = {"values": ["회비"], "chance": 0}
    phrasebook_path = write_json(
        tmp_path / "book.yaml", {"language": "ko", "tools": {"sendMoney": entry}}
    )
    rows = [
        row
        for row in generate_training_rows(TOOLS[2:3], 100, phrasebook=phrasebook_path)
        if row.kind == "single"
    ]
    assert rows
    for row, call in list_row_calls(rows):
        assert re.search(r"[이가] 받게 쏴(\.|$)", get_user_text(row))
        assert call.arguments["amount"] % 1000 == 0


def test_no_calls_exclude_requests_that_a_tool_could_serve():
    def get_no_call_text(tools):
        return repr(build_phrasebook(load_tools(tools), "ko", None).no_calls)

    assert "송금" in get_no_call_text(TOOLS[:1])
    assert "송금" not in get_no_call_text(TOOLS)
    assert "한글날" in get_no_call_text(TOOLS)
    assert "한글날" not in get_no_call_text([make_tool("ask", "인터넷에서 자료를 검색합니다.")])


def test_same_seed_gives_the_same_rows():
    assert (
        generate_training_rows(TOOLS, 100)
        == generate_training_rows(TOOLS, 100)
        != generate_training_rows(TOOLS, 100, seed=1)
    )


def test_language_is_detected_and_hangul_is_written_unescaped(tmp_path):
    run_directory, tools = tmp_path / "run", write_json(tmp_path / "tools.json", TOOLS)
    assert run_cli("generate", "--tools", tools, "--out", run_directory, "--rows", 300) == 0
    assert read_phrasebook(run_directory / "phrasebook.yaml") == build_phrasebook(
        load_tools(TOOLS), "ko", None
    )
    for path in [run_directory / "phrasebook.yaml", *run_directory.glob("data/*.jsonl")]:
        assert "\\u" not in path.read_text(encoding="utf-8")
    assert "제가 " in json.dumps(
        read_jsonl(run_directory / "data" / "train.jsonl"), ensure_ascii=False
    )


def test_relative_date_text_resolves_to_the_sampled_date():
    weeks = {"지난주": -1, "이번 주": 0, "다음 주": 1, "다다음 주": 2}
    offsets = {"그저께": -2, "어제": -1, "내일": 1, "모레": 2, "내일모레": 2, "일주일 뒤": 7}
    seen = set()
    for today in (date(2025, 12, 28), date(2025, 12, 29), date(2026, 1, 2)):
        monday = today - timedelta(today.weekday())
        for day_offset in range(-15, 22):
            day = today + timedelta(day_offset)
            for text in sample_outputs(formatting.format_date, day, today):
                seen.add(text)
                if match := re.fullmatch(r"(.+) (.)요일", text):
                    weekday = "월화수목금토일".index(match[2])
                    assert monday + timedelta(7 * weeks[match[1]] + weekday) == day
                elif match := re.fullmatch(r"(\d+)일 (.)", text):
                    assert int(match[1]) * (-1 if match[2] == "전" else 1) == day_offset
                elif text in offsets:
                    assert offsets[text] == day_offset
    assert {*offsets, "다음 주 금요일", "지난주 월요일", "3일 뒤", "5일 전"} <= seen


@pytest.mark.parametrize(
    ("casual", "polite"),
    [
        ("응, 그렇게 해줄래?", {"네, 그렇게 해 주실래요?", "네, 그렇게 해 주시겠어요?"}),
        ("내가 착각했어. 거기가 어디지?", {"제가 착각했어요. 거기가 어디죠?"}),
        ("급한 건 아니야", {"급한 건 아니에요"}),
        ("그럼 부산은/는?", {"그럼 부산은/는요?"}),
        ("내일 비 와?", {"내일 비 와요?"}),
    ],
)
def test_casual_sentences_convert_to_the_polite_register(casual, polite):
    assert sample_outputs(politely, casual) == polite


def test_every_lexicon_sentence_has_a_polite_form():
    compiler, rng = TemplateCompiler(KOREAN.get_value_generators()), Random(0)
    asides, questions = lexicon.read("turns")["aside"], lexicon.read("questions")["lasting"]
    assert len(set(asides)) >= 100 and len(set(questions)) >= 200
    for template in [*asides, *questions, *lexicon.read("no_calls")["chat"], "<yes>", "<no>"]:
        for _ in range(10):
            polite = politely(compiler.compile([template]).sample_text(rng), rng)
            assert re.search(r"((?<!요)요|니다|죠|^네)\??$", polite)


def test_register_is_constant_within_a_conversation():
    levels = []
    for row in generate_training_rows(TOOLS[:2], 1500):
        turns = [m.content for m in row.messages if m.role == "user"]
        casual = [bool(re.search(r"(줘|줄래|부탁해)([.?]|$)", turn)) for turn in turns]
        polite = [bool(re.search(r"(요|니다)([.?]|$)", turn)) for turn in turns]
        if len(turns) > 1:
            levels.append((any(casual), any(polite)))
    assert (True, True) not in levels
    assert min(levels.count((True, False)), levels.count((False, True))) > 40


def test_user_messages_contain_no_english_phrases():
    rows = generate_training_rows([*TOOLS[:4], PHARMACY], 1500)
    assert {"near_miss", "referred", "recovery", "changed"} <= {row.kind for row in rows}
    for row in rows:
        for message in row.messages:
            if message.role == "user":
                assert not re.search(
                    r"[a-z]{2,} [a-z]{2,}",
                    re.sub("let it be|hype boy", "", message.content, flags=re.I),
                )


def test_referred_rows_use_a_location_reference():
    rows = [
        row for row in generate_training_rows([TOOLS[0], PHARMACY], 1000) if row.kind == "referred"
    ]
    assert rows
    for row in rows:
        first, second = (call for message in row.messages for call in message.calls)
        assert first.arguments["location"] == second.arguments["location"]
        assert re.search("거기|그 지역|그쪽", row.messages[-2].content)


def test_reference_does_not_duplicate_its_noun():
    def format_message(frame):
        return KOREAN.format_user_message([[frame]], Random(0), True)

    assert format_message("주문 번호은/는 아까 그 주문 번호로 해.") == "아까 그 주문 번호로 해."
    assert format_message("그 영화 영화 정보 줘.") == "그 영화 정보 줘."


def test_end_date_never_precedes_start_date():
    days = {
        "start_date": make_schema("휴가 시작일 (YYYY-MM-DD)"),
        "end_date": make_schema("휴가 종료일 (YYYY-MM-DD)"),
    }
    rows = generate_training_rows(
        [make_tool("applyLeave", "휴가를 신청합니다.", list(days), **days)]
    )
    spans = [(c.arguments["start_date"], c.arguments["end_date"]) for _, c in list_row_calls(rows)]
    assert spans and all(start <= end for start, end in spans)


def test_questions_list_enum_values_and_booleans_accept_yes_or_no():
    properties = {
        "grade": make_schema("좌석 등급. basic(일반), deluxe(우등)", enum=["basic", "deluxe"]),
        "meal": make_schema("식사 포함 여부", "boolean"),
    }
    rows = generate_training_rows(
        [make_tool("bookSeat", "좌석을 예약합니다.", list(properties), **properties)], 1000
    )
    assert any("일반, 우등 중에서" in (m.content or "") for row in rows for m in row.messages)
    answers = {
        (match[0], call.arguments["meal"])
        for row, call in list_row_calls(row for row in rows if row.kind == "multi_turn")
        if (match := re.match("(응|네|아니요|아니)(?=[.]?$)", row.messages[-2].content))
    }
    assert answers and answers <= {("응", True), ("네", True), ("아니", False), ("아니요", False)}
    assert {value for _, value in answers} == {True, False}


def test_currency_names_map_to_source_and_target_codes():
    properties = {
        "amount": make_schema("환전할 금액", "number"),
        "from": make_schema("환전 대상 통화 종류"),
        "to": make_schema("환전 결과 통화 종류"),
    }
    rows = generate_training_rows(
        [make_tool("exchange", "통화를 환전합니다.", list(properties), **properties)], 1000
    )
    checked = 0
    for row, call in list_row_calls(row for row in rows if row.kind == "single"):
        if re.search(r"\d ?달러", get_user_text(row)):
            checked += call.arguments["from"] == "USD"
            assert call.arguments["from"] == "USD"
        if "엔화로" in get_user_text(row):
            assert call.arguments["to"] == "JPY"
    assert checked > 20


def test_lookup_requests_often_omit_the_verb():
    company = make_schema("회사 이름")
    tool = make_tool("price", "회사의 주가를 조회합니다.", ["company"], company=company)
    requests = [
        get_user_text(row) for row in generate_training_rows([tool]) if row.kind == "single"
    ]
    assert sum("얼마" in request for request in requests) > len(requests) / 4


@pytest.mark.parametrize(
    ("system", "ruled"),
    [
        ("최신 정보가 필요할 때만 검색하세요.", True),
        ("Search only for recent facts.", True),
        ("친절하게 답하세요.", False),
    ],
)
def test_recency_rule_moves_timeless_questions_from_search_to_no_calls(system, ruled):
    tool = make_tool("lookUp", "웹에서 정보를 검색합니다.", ["query"], query=make_schema("검색어"))
    phrasebook = KOREAN.build_schema_phrasebook(load_tools([tool]), system)
    searched = repr(phrasebook.tools["lookUp"].parameters["query"].values)
    assert "경기 결과" in searched
    assert ("수도" in searched) != ruled
    assert ("호주 수도" in repr(phrasebook.no_calls)) == ruled


def test_near_misses_exclude_actions_of_other_tools():
    def get_near_miss_text(tools):
        return repr(
            KOREAN.build_schema_phrasebook(load_tools(tools), "").tools["bookTable"].near_misses
        )

    assert "취소해" in get_near_miss_text([TOOLS[1]])
    assert "취소해" not in get_near_miss_text([TOOLS[1], make_tool("undo", "예약을 취소합니다.")])


def test_english_tool_names_are_translated():
    tool = make_tool("get_order_history", "Get the order history.")
    requests = [
        get_user_text(row) for row in generate_training_rows([tool], 100) if row.kind == "single"
    ]
    assert requests and all("주문 내역" in request for request in requests)


def test_parallel_message_texts_are_quoted_separately():
    text = make_schema("보낼 내용")
    rows = generate_training_rows(
        [make_tool("sendSms", "문자를 보냅니다.", ["text"], text=text)], 1000
    )
    parallel = [row for row in rows if row.kind == "parallel"]
    assert parallel
    for row in parallel:
        for call in row.messages[-1].calls:
            assert re.search(f"['\"]{re.escape(call.arguments['text'])}['\"]", get_user_text(row))
