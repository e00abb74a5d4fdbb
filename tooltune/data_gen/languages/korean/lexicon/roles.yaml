# The Korean side of the roles in english/lexicon/roles.yaml, and a few more. A label has the role
# whose keyword it ends in; the longest keyword wins. LABEL and UNIT come from the schema. What
# stands `before` the noun does so in lookups, and `often before` in any request. Model-written.
roles:
  city:
    keywords: [도시]
    values: [<town>]
    phrases: ["{}에서"]
    questions: ["어느 지역인가요?"]
    omitted: [여기, 이 근처, 우리 동네]
    references: &there [거기, 거기, 그 지역, 그쪽]
    stands: before
  location:
    keywords: [위치, 지역, 장소, 출발지, 도착지, 목적지, 여행지, 동네, 지점]
    phrases: ["{}에서"]
    questions: ["LABEL은/는 어디인가요?"]
    omitted: [여기, 이 근처]
    references: *there
    stands: before
  country: {keywords: [국가, 나라], references: [그 나라, 거기], phrases: ["{}에서"], stands: before}
  province: {keywords: [시도], values: [<state>], stands: before}
  landmark: {keywords: [명소, 관광지, 정류장], references: &place [거기], phrases: ["{}에서"], stands: before}
  airport: {words: [airport], keywords: [공항], values: [<airport>], references: *place, phrases: ["{}에서"], stands: before}
  cinema: {words: [cinema, theater], keywords: [영화관, 극장], values: [<cinema>], references: *place, phrases: ["{}에서"], stands: before}
  station: {words: [station], keywords: [역, 출발역, 도착역], values: [<station>], phrases: ["{}에서"], stands: before}
  address: {keywords: [주소, 배송지], values: [<street_address>], phrases: ["{}으로/로"], references: [그 주소, 거기]}
  postcode: {keywords: [우편번호]}
  room: {keywords: [방, 공간], phrases: ["{}에"], questions: ["어느 방인가요?"], stands: often before}
  date:
    keywords: [날짜, 일자, 시작일, 종료일, 마감일, 출발일, 예약일, 기한]
    values: [{say: <calendar_day>, weight: 3}, {say: <relative_day>, weight: 2}]
    phrases: ["{}"]
    questions: ["LABEL은/는 언제인가요?"]
    references: [그날, 같은 날]
  birthday: {words: [birthday, birthdate, birth], keywords: [생년월일, 생일], values: ["19(6|7|8|9)<digit>년 <hour>월 <day_28>일"]}
  time: {keywords: [시간, 시각], values: [<clock>, <clock>, <clock>, <clock>, <relative_time>], references: [그 시간, 같은 시간], phrases: ["{}에"], questions: ["몇 시로 할까요?"]}
  moment:
    keywords: [일시, 날짜와 시간, 날짜 시간]
    references: [그 시간]
    values: [(<calendar_day>|<relative_day>) <clock>]
    phrases: ["{}에"]
    questions: ["언제로 할까요?"]
  duration: {keywords: [기간, 소요 시간, 주기], phrases: ["{} 동안", "{}으로/로"]}
  time_zone: {keywords: [시간대], phrases: ["{} 기준으로"]}
  creator: {keywords: [아티스트, 가수, 작가, 저자, 감독, 배우], stands: often before}
  owner: {keywords: [소유자, 예금주]}
  recipient:
    keywords: [받는 사람, 받을 사람, 수신자, 수신인, 수취인]
    phrases: ["{}(에게|한테)"]
    questions: ["누구에게 보낼까요?"]
    references: &them [그 사람, 그분]
  sender: {keywords: [보낸 사람, 보내는 사람, 발신자], phrases: ["{}이/가 보낸"], references: *them}
  companion: {keywords: [참석자, 참가자, 참여자, 담당자, 의사], references: *them}
  person: {words: [person, contact, customer, user, friend, employee, patient, student, player],
    keywords: [이름, 성명, 성함, 사람, 고객, 사용자, 예약자, 직원, 환자, 학생, 회원, 선수, 인물, 친구, 연락처], references: *them,
    stands: before}
  username: {keywords: [사용자명, 닉네임, 계정]}
  email: {keywords: [이메일, 메일 주소], phrases: ["{}[ 주소]으로/로"]}
  phone: {keywords: [전화번호, 휴대폰 번호]}
  url: {keywords: [URL, 링크]}
  path: {keywords: [파일 경로, 파일]}
  identifier: {keywords: [번호, ID, 아이디, 코드, 식별자], phrases: ["LABEL {}(|으로/로)"]}
  account: {words: [iban], keywords: [계좌 번호, 계좌], values: [<account_number>], phrases: ["{} 계좌로"], stands: before}
  work: {keywords: [작품, 영화, 노래, 곡, 책, 도서, 앨범, 드라마, 게임, 공연, 콘서트, 뮤지컬, 영화 제목, 노래 제목, 곡 제목, 책 제목, 도서 제목], stands: before}
  heading: {words: [headline], keywords: [제목], values: [<event>, <task>, <topic>, <name>], quoted: true}
  collection: {keywords: [재생목록, 플레이리스트, 폴더, 프로젝트, 채널, 그룹]}
  business: {keywords: [가게, 식당, 음식점, 레스토랑, 매장, 호텔, 숙소, 병원, 카페], references: *place, phrases: ["{}에서"], stands: before}
  company: {keywords: [회사, 기업, 브랜드, 제조사, 종목, 주식], values: [<company>], stands: before}
  bank: {words: [bank], keywords: [은행], values: [(국민|신한|우리|하나|기업|농협|부산|대구|광주|<invented>)은행], phrases: ["{}"], stands: before}
  team: {keywords: [팀, 구단], stands: before}
  service: {keywords: [앱, 서비스, 플랫폼], phrases: ["{}(에서|으로/로)"]}
  device: {keywords: [기기, 장치, 가전], stands: before}
  food: {keywords: [음식, 메뉴, 요리, 음료], stands: before}
  cuisine: {words: [cuisine], keywords: [음식 종류, 요리 종류], values: [한식, 중식, 일식, 양식, 분식, <country> (음식|요리), <food>], stands: often before}
  ingredient: {words: [ingredient], keywords: [재료], values: [<ingredient>], phrases: ["{}으로/로"]}
  genre: {keywords: [장르], stands: often before}
  product: {keywords: [상품, 제품, 물건, 품목], stands: before}
  color: {keywords: [색상, 색깔, 색], phrases: ["{}으로/로"]}
  language: {keywords: [언어], phrases: ["{}으로/로"]}
  currency: {keywords: [통화, 화폐, 통화 코드], phrases: ["{}으로/로"], stands: before}
  unit: {keywords: [단위], values: [(미터|킬로미터|센티미터|마일|인치|피트|그램|킬로그램|파운드|온스|리터|갤런|평)]}
  format: {words: [format], keywords: [형식, 포맷], values: [(PDF|CSV|JSON|PNG|JPG|MP3|엑셀|텍스트)], phrases: ["{}[ 형식]으로/로"]}
  ticker: {keywords: [종목 코드, 티커, 심볼], stands: before}
  job: {keywords: [직업, 직무, 직종], stands: before}
  activity: {keywords: [운동, 활동, 운동 종류], stands: before}
  event: {keywords: [일정, 행사, 회의, 이벤트, 일정 제목, 회의 제목, 이벤트 제목], phrases: ["'{}'이라는/라는 (이름|제목)으로"], quoted: true}
  task: {keywords: [할 일, 작업], quoted: true}
  topic: {keywords: [주제, 분야], phrases: ["{} 주제로"], stands: before}
  tag: {keywords: [카테고리, 태그, 분류, 라벨], stands: before}
  query: {keywords: [검색어, 키워드, 질문, 쿼리]}
  word: {words: [word], keywords: [단어, 용어], values: [<noun>, <topic>], stands: before}
  text:
    keywords: [내용, 메시지, 본문, 메모, 텍스트, 문장, 설명, 댓글, 문자열]
    phrases: ["{}UNIT이라고/라고", "{}UNIT이라고/라고", "{}UNIT이라는/라는 내용으로"]
    quoted: true
  reason: {words: [reason], keywords: [사유, 이유], values: [<reason>], phrases: ["{} 때문에", "{}으로/로", "LABEL은/는 {}인데"]}
  gender: {words: [gender, sex], keywords: [성별], values: [남성, 여성, 남자, 여자]}
  size: {words: [size], keywords: [크기, 사이즈], values: [(스몰|미디엄|라지|레귤러|S|M|L|XL)], phrases: ["{}[ 사이즈]으로/로"]}
  mood: {words: [mood], keywords: [분위기, 기분], values: [(신나는|잔잔한|차분한|밝은|몽환적인|감성적인|편안한) (분위기|느낌)], phrases: ["{}으로/로"]}
  seat: {words: [seat], keywords: [좌석, 좌석 등급], values: [(VIP|R|S|A|일반|스탠딩|창가|우등|비즈니스)석], phrases: ["{}으로/로"]}
  level: {words: [priority, difficulty], keywords: [수준, 난이도, 우선순위, 강도], values: [높음, 보통, 낮음, 상, 중, 하]}
  payment: {words: [payment], keywords: [결제 수단, 결제 방법], values: [(신용카드|체크카드|현금|계좌이체|카카오페이|네이버페이)], phrases: ["{}으로/로"]}
  password: {words: [password], keywords: [비밀번호, 암호], values: ["<word><digits_4>[!|#]", <hex><letter><hex><hex><letter><digits_4>]}
  expression: {keywords: [수식, 계산식]}
  state: {keywords: [상태], values: [<status>]}
  order: {keywords: [정렬 기준], values: [(가격|인기|최신|평점|거리|이름)]}
  era: {keywords: [연도, 년도], phrases: ["{}년"]}
  month_name: {words: [month], keywords: [월], values: [<hour>], phrases: ["{}월"]}
  coin: {words: [], keywords: [코인], values: [(비트코인|이더리움|리플|솔라나|도지코인|에이다|BTC|ETH)], stands: before}
  figure: {words: [amount, price], keywords: [금액, 가격, 예산], values: ["<day>(0000|000|만 원|만원)"]}

  people:
    keywords: [인원, 인원수, 사람 수, 승객 수, 고객 수, 손님 수, 성인 수, 투숙객 수]
    values: [{between: [1, 10], step: 1}]
    unit: 명
    phrases: ["{}UNIT[으로/로]"]
    questions: ["몇 분이신가요?"]
  rating: {keywords: [평점, 점수, 별점], values: [{between: [1, 5]}], unit: 점}
  stars: {unit: 점}
  year: {keywords: [연도, 년도], values: [{between: [1950, 2030], step: 1}], unit: 년, phrases: ["{}UNIT"]}
  month: {type: number, words: [], keywords: [월], values: [{between: [1, 12], step: 1}], unit: 월, phrases: ["{}UNIT"]}
  money:
    keywords: [금액, 가격, 예산, 비용, 요금, 원금, 급여, 연봉, 소득, 총액, 정가]
    values:
      - {between: [1000, 99000], step: 1000, weight: 3}
      - {between: [10000, 3000000], step: 10000, weight: 3}
      - {between: [1000000, 500000000], step: 1000000, weight: 0.7}
      - {between: [100, 9900], step: 100, weight: 0.3}
    unit: 원
    questions: ["LABEL은/는 얼마인가요?"]
  percent: {keywords: [비율, 율, 률, 밝기], values: [{between: [1, 100], step: 1}, {between: [5, 80], step: 5, weight: 3}, {between: [1, 10], step: 0.1}], unit: "%"}
  exchange_rate: {type: number, words: [], keywords: [환율], values: [{between: [1, 30], step: 0.1}, {between: [800, 1600], step: 1}]}
  interest: {type: number, words: [], keywords: [이자율, 금리, 이율, 세율], values: [{between: [1, 15], step: 0.1}], unit: "%"}
  temperature: {keywords: [온도], values: [{between: [10, 35], step: 1}], unit: 도, phrases: ["{}UNIT으로/로"]}
  age: {keywords: [나이, 연령], values: [{between: [15, 80], step: 1}], unit: 살}
  height: {type: number, words: [], keywords: [키, 신장], values: [{between: [140, 195], step: 1}], unit: cm}
  weight: {type: number, words: [weight], keywords: [무게, 체중], values: [{between: [40, 110], step: 1, weight: 8}, {between: [20, 90], step: 0.5}], unit: kg}
  measure: {keywords: [기간, 시간, 거리, 반경], values: [{between: [1, 14], step: 1}, {between: [5, 120], step: 5}]}
  limit: {keywords: [결과 수, 최대 개수, 결과 개수], values: [{between: [1, 50], step: 1}], unit: 개, phrases: ["{}UNIT만"]}
  quantity: {keywords: [수량, 개수, 매수], values: [{between: [1, 12], step: 1}], unit: 개, phrases: ["{}UNIT"]}
  round: {type: number, words: [], keywords: [회차], values: [{between: [100, 1200], step: 1}, {between: [1, 30], step: 1}], unit: 회, phrases: ["{}UNIT[차]"]}
  length: {type: number, words: [], keywords: [길이], values: [{between: [4, 32], step: 1, weight: 4}, {between: [2, 90], step: 0.5}]}
  serial: {keywords: [번호, ID], values: [{between: [10, 99999], step: 1}], phrases: ["LABEL {}번"]}
  latitude: {keywords: [위도]}
  longitude: {keywords: [경도]}

# Words of a name, or the first two syllables of a label's words, that turn a role one way.
qualifiers:
  - words: [origin, from, departure, source, pickup, start, 출발]
    roles: &places [city, location, country, landmark, airport, station, address]
    phrases: ["{}에서"]
    side: first
    statements: ["{}에서 출발해"]
    questions: ["어디에서 출발하시나요?"]
  - words: [destination, to, arrival, dropoff, end, 도착, 목적]
    roles: *places
    phrases: ["{}까지"]
    side: last
    statements: ["{}(까지|으로/로) 갈 거야"]
    questions: ["어디로 가시나요?"]
  - {words: [from, source, base, 원본, 원래, 기준, 전], roles: &forms [language, currency, unit, time_zone], phrases: ["{}에서"], side: first}
  - {words: [to, target, quote, 목표, 결과, 후], roles: *forms, phrases: ["{}으로/로"], side: last}
  - {words: [start, from, since, begin, checkin, in, 시작], roles: &times [date, time, moment], phrases: ["{}부터"], statements: ["{}부터야"], side: first}
  - {words: [end, to, until, return, checkout, out, due, deadline, 종료, 마감], roles: *times, phrases: ["{}까지"], statements: ["{}까지야"], side: last}
  - {words: [min, minimum, 최소, 최저], roles: &amounts [money, rating, age], phrases: ["{}UNIT 이상"], side: first}
  - {words: [max, maximum, 최대, 최고], roles: *amounts, phrases: ["{}UNIT 이하로"], side: last}
