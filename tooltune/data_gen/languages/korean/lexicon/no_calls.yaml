# Requests that call no tool, as templates: small talk, and errands meant for
# other kinds of app. Model-written.
chat:
  (안녕|안녕. 반가워): 안녕하세요! 무엇을 도와드릴까요?
  좋은 아침이야: 좋은 아침이에요!
  "[만나서] 반가워": 저도 반가워요.
  "[정말|진짜] 고마워": 천만에요.
  (덕분에 해결했어|도움이 많이 됐어): 도움이 되었다니 기뻐요.
  (잘 있어|다음에 또 올게|이만 갈게): 다음에 또 만나요!
  (이제 자야겠어|자러 갈게): 안녕히 주무세요.
  (누구야|정체가 뭐야): 저는 요청을 도와드리는 AI 비서예요.
  (요즘|오늘 기분) 어때: 저는 늘 그대로예요. 물어봐 주셔서 고마워요.
  "[오늘] (너무|좀) (피곤해|지쳤어)": 고생 많으셨어요. 잠깐 쉬어 가세요.
  "[너무] 심심해": 그럼 저랑 이야기 나눠요.
  (기분이 우울해|오늘 속상한 일이 있었어): 마음이 힘드셨겠어요. 이야기해 주시면 들을게요.
  (시험에 합격했어|오늘 승진했어|드디어 취직했어): 정말 축하드려요!
  (내일 발표라|면접 앞두고) 긴장돼: 준비하신 만큼 잘하실 거예요.
  (아무것도 아니야|이제 괜찮아|그냥 불러 봤어): 네, 필요하면 언제든 불러 주세요.
  (미안해|잘못 보냈어): 괜찮아요.
  (일 잘하네|정말 똑똑하네|최고야): 칭찬 고마워요.
  (밥은 먹었어?|좋아하는 음식이 뭐야): 저는 AI라서 음식을 먹지 않아요.
  (잠깐만 기다려줘|생각 좀 해 볼게): 네, 천천히 하세요.
  (알겠어|이해했어): 네, 더 필요한 게 있으면 말씀해 주세요.

# A tool with one of these words may be the right way to answer a general question.
answers_questions: 웹 인터넷 백과 위키 지식 구글 web internet google wikipedia encyclopedia knowledge
# What may be done to a thing that a tool finds or makes, and the words of a tool that may do it.
other_verbs:
  found:
    인쇄해: 인쇄 프린트 print
    팩스로 보내: 팩스 fax
    단톡방에 공유해: 공유 전송 보내 보냅 보낸 share send
    엑셀 파일로 내려받아: 다운로드 내려받 내보내 엑셀 download export
  made:
    취소해: 취소 철회 삭제 관리 수정 변경 cancel delete remove manage update
    삭제해: 삭제 제거 지우 지웁 취소 관리 delete remove cancel manage
    백업해: 백업 복사 backup copy

# Each key lists words that show that some tool may serve these.
errands:
  날씨 기온 기상 weather forecast: ["[<relative_day>] <town> 날씨 (알려<ask>|어때)", "<relative_day> <town>에 비 올까"]
  택시 차량 taxi ride: ["<place>까지 가는 택시 [좀] 불러<ask>", "<clock>에 <station>으로/로 택시 예약해<ask>"]
  항공 비행 flight: ["<calendar_day> <city> 가는 비행기표 (예매해|찾아)<ask>", "<city>행 항공편 좌석 바꿔<ask>"]
  기차 열차 train rail: ["<relative_day> <station> 가는 기차표 (예매해|취소해)<ask>"]
  호텔 숙소 숙박 hotel: ["<city>에 <relative_day> 묵을 호텔 (예약해|찾아)<ask>"]
  식당 음식점 맛집 레스토랑 restaurant: ["<neighborhood> <food> 맛집 (찾아|예약해)<ask>", "<business> <clock>에 자리 잡아<ask>"]
  배달 음식 주문 food order: ["<food> [하나|2인분] (배달시켜|주문해)<ask>"]
  상품 제품 쇼핑 장바구니 구매 product cart shop: ["<product> (장바구니에 담아|최저가 찾아|반품해)<ask>"]
  택배 배송 parcel shipment delivery: ["택배 <digits_4><digits_4> 어디쯤인지 확인해<ask>", "<relative_day> 택배 수거 신청해<ask>"]
  송금 이체 계좌 transfer account: ["<person>한테 <day>만 원 (보내|송금해)<ask>", "[내] 통장 잔액 (알려|확인해)<ask>"]
  주식 주가 종목 stock: ["<company> 주가 (알려<ask>|얼마야)", "<company> 주식 <day>주 (사|팔아)<ask>"]
  환율 환전 통화 currency exchange: ["오늘 (달러|엔화|유로) 환율 (알려<ask>|얼마야)"]
  음악 노래 재생 music song play: ["<group> 노래 틀어<ask>", "<title> (재생해|플레이리스트에 넣어)<ask>"]
  영화 상영 movie: ["<relative_day> <title> 영화표 예매해<ask>"]
  알람 타이머 알림 alarm timer reminder: ["<clock>에 알람 맞춰<ask>", "타이머 <day>분 설정해<ask>"]
  일정 캘린더 회의 calendar event meeting: ["<relative_day> <event> 일정 (추가해|취소해)<ask>", "<relative_day> 내 일정 알려<ask>"]
  메시지 문자 message sms: ["<person>한테 \"<message>\"이라고/라고 문자 보내<ask>"]
  메일 email mail: ["<email>으로/로 <event> 안내 메일 보내<ask>", "안 읽은 메일 보여<ask>"]
  전화 phone call: ["(<person>한테|<phone>으로/로) 전화 걸어<ask>"]
  조명 전등 기기 light device: ["<room> 불 [좀] (켜|꺼)<ask>"]
  기기 가전 온도 에어컨 난방 device thermostat: ["[<room>] <device> [좀] (켜|꺼)<ask>"]
  뉴스 기사 news: ["<topic> 관련 최신 뉴스 (보여|찾아)<ask>"]
  경로 길 교통 지도 route direction traffic: ["<place>까지 가는 길 안내해<ask>", "<station> 가는 버스 언제 오는지 알려<ask>"]
  병원 진료 의사 clinic doctor appointment: ["<relative_day> (치과|내과|안과|피부과) 진료 예약해<ask>"]
  운동 걸음 건강 workout exercise: ["<activity> <day>분 한 거 기록해<ask>", "오늘 몇 걸음 걸었는지 알려<ask>"]
  사진 이미지 photo image: ["<city>에서 찍은 사진 (보여|지워|인화해)<ask>"]
  파일 문서 인쇄 file document print: ["<event> 자료 (<hour>부 인쇄해|백업해|압축해)<ask>"]
  보험 insurance: ["(실손|자동차|여행자) 보험금 청구해<ask>"]
  도서 책 library book: ["도서관에서 빌린 <title> 반납일 연장해<ask>"]
  휴가 근태 연차 leave vacation: ["<calendar_day>에 (연차|반차) 신청해<ask>"]
  주차 parking: ["<place> 근처 주차장에 빈자리 있는지 확인해<ask>"]
  경기 스포츠 score match sport: ["어제 <team> 경기 결과 알려<ask>"]
  요금 납부 결제 bill pay: ["이번 달 (전기|가스|수도|휴대폰) 요금 (내|조회해)<ask>"]
