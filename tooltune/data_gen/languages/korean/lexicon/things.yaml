# How people ask about a kind of thing without the tool's verb. <about> is what would stand before
# the thing: a place, a day, some figures. Model-written.
- ends: 가격 요금 비용 금액 주가 시세 환율 잔액 잔고 이자 금리 세금 월급 급여 연봉 수수료 운임 액 액수 상환액 수령액 보험료 배송비 관리비 상금 팁 값 한도 수익 수익률 합계 총액 포인트
  asks: ["<object>[은/는|이/가] 얼마야", "<object> (얼마야|얼마지?|얼마나 돼?)", "<object> 얼마인지 (알려<ask>|궁금해|알아?)"]
- ends: 넓이 면적 부피 둘레 길이 높이 무게 체중 지수 농도 칼로리 열량 양 소모량 사용량 용량 속도 평균 점수 비율 확률 연비 습도 BMI
  asks: ["<object>[은/는|이/가] (얼마야|얼마나 돼?|어떻게 돼)", "<object> (얼마인지|얼마나 되는지) 알려<ask>"]
- ends: 수 개수
  asks: ["<object>[은/는|이/가] (몇이야?|얼마나 돼?|어떻게 돼)", "<object> [좀] 세어<ask>"]
- ends: 거리
  asks: ["<object>[은/는|이/가] (얼마야|얼마나 돼?|어떻게 돼)"]
  idioms: {calculate: &far ["<about> (얼마나 멀어?|몇 킬로야?)"], get: *far}
- ends: 소요시간 이동시간
  asks: ["<object>[은/는|이/가] (얼마나 돼?|어떻게 돼)"]
  idioms: {calculate: &long ["<about> 얼마나 걸려?"], get: *long}
- ends: 날씨 예보
  asks: ["<object>[은/는] (어때|어떤지 알려<ask>)"]
  idioms: {get: ["<about> (비 와?|추워?|더워?|우산 챙겨야 돼?)"]}
- {ends: 기온 온도, asks: ["<object>[은/는|이/가] (몇 도야?|어떻게 돼)"]}
- {ends: 상태 상황 현황 전망 운세 미세먼지 교통 평점 후기 리뷰 실적, asks: ["<object>[은/는] (어때|어떤지 (알려|봐)<ask>|어떻게 돼)"]}
- ends: 배송상태 배송현황 배송상황 배송 택배
  asks: ["<object>[은/는] (어떻게 됐어?|어떻게 돼)"]
  idioms: {get: ["<about> 택배 (어디쯤 왔어?|언제 와?)"]}
- {ends: 현재시간 현재시각, idioms: {get: ["<about> 지금 몇 시(야?|야?|지?|인지 알려<ask>)", "<about> 몇 시야?"]}}
- {ends: 시각 시간, asks: ["<object>[은/는|이/가] 어떻게 돼"]}
- {ends: 날짜 생일 기한 마감일 예정일 만기일 휴무일 배송일, asks: ["<object>[은/는|이/가] (언제야?|언제지?|언제였지?|며칠이야?)"]}
- {ends: 요일, idioms: {get: ["<about> 무슨 요일이야?"]}}
- {ends: 일수, asks: ["<object>[은/는|이/가] (며칠이야?|얼마나 돼?)"]}
- {ends: 위치 장소, asks: ["<object>[은/는|이/가] (어디야?|어디지?|어딘지 알려<ask>)"]}
- {ends: 번호 주소 이름 연락처 뜻 의미 코드 제목, asks: ["<object>[은/는|이/가] (뭐야|뭐였지?|어떻게 돼|뭔지 알아?)"]}
- {ends: 목록 리스트 내역 메뉴 쿠폰 뉴스 기사 소식 헤드라인 공지 혜택 할일, asks: ["<object> (뭐 있어?|뭐가 있어?|어떤 게 있어?|뭐 있는지 (알려|보여)<ask>)"]}
- {ends: 순위 시간표 결과 일정 스케줄, asks: ["<object>[은/는|이/가] 어떻게 돼", "<object> 좀 볼 수 있을까"]}
- {ends: 재고 좌석 자리 객실 잔여석 연차, asks: ["<object> (있어?|남아 있어?|얼마나 남았어?)"]}
- {ends: 약국 병원 응급실 식당 음식점 맛집 카페 주차장 충전소 주유소 매장 지점 숙소 호텔 편의점, asks: ["<object> (어디 있어?|어디가 있어?|있어?|있을까)"]}
- {ends: 항공편 항공권 열차 기차 버스 기차표, asks: ["<object> (있어?|있을까|뭐 있어?|있는지 봐<ask>)"]}
- {ends: 경로 길, idioms: {search: &way ["<about> (어떻게 가?|가는 길 알려<ask>|가려면 어떻게 해야 돼?)"], get: *way}}
- {ends: 알람, idioms: {set: &wake ["<about> (깨워|알람 맞춰)<ask>"], add: *wake, create: *wake}}
- {ends: 메모, idioms: {add: &note ["<about> (메모해|적어)(<ask>| 둬)"], save: *note, create: *note, write: *note}}
- {ends: 일정, asks: ["<object> (뭐 있어?|있어?|어떻게 돼)"], idioms: {add: &plan [<object> 잡아<ask>], create: *plan}}
- {ends: 택시, idioms: {call: ["<about> 택시 (잡아<ask>|필요해|타고 싶어)"]}}
- {ends: 노래 음악 곡, idioms: {play: ["<object> (듣고 싶어|들려<ask>)"]}}
- {ends: 음식 피자 치킨 커피 음료, idioms: {order: [<object> 시켜<ask>]}}
