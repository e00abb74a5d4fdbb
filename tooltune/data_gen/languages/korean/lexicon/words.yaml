# Small tables of words, for reading descriptions and for ending sentences. Model-written.

# Nouns that only look as if they ended in a particle or a verb's ending.
plain_nouns: >-
  회의 강의 문의 동의 주의 정의 편의 화상회의 경로 도로 고속도로 진로 가로 세로 유로 마을 가을 권한 제한 기한 유통기한 역할 분할
  행운 다운 성별 식별
not_objects: 받을 먹을 읽을 찾을 있을 넣을 담을 들을 얻을 묵을 적을 부를 마을 가을
determiners: >-
  특정 특정한 주어진 해당 지정된 지정한 입력된 입력한 입력받은 선택한 선택된 원하는 제공된 사용자 사용자가 사용자의 새로운 각 여러
  다른 요청한 하나의
vague_nouns: 이름 명칭 제목 정보 상세 세부 목록 리스트 내용 사람 곳 것 수 값 종류 유형 ID 아이디 번호 고유 코드 여부 개수 양 상태 내역 위치
# Things that need the word that modifies them.
too_plain: 금액 가격 비용 시간 날짜
# Nouns that mean something else without 정보 after them.
need_info: 상세 세부 판매 발매 관련 기본 개인 사용자 회원 고객 영화 책 도서 상품 제품 회사 기업 선수 계정 직원
# A label that ends in one of these needs nothing before it.
clear_alone: 텍스트 문자열 제목 내용 길이 수량 크기 사유 날짜 금액 기간 원금 이자율 장르 평점 나이 이메일 비밀번호 전화번호
untranslated: the a an of is include current new my
# Verbs whose object is the tool's input, and not what it acts on.
asides: 입력받 입력하면 받아 이용 사용하여 사용해 기반 바탕 기준 통해 위해 위한 가지고
# Nobody asks for something to be "returned".
programmers_verbs: 반환 제공 출력 리턴 표시 수행 제어 나열 추정 산출

synonyms: {이메일: 메일, 메일: 이메일, 일정: 스케줄, 음악: 노래, 노래: 음악 곡, 식당: 음식점 맛집,
  음식점: 식당 맛집, 레스토랑: 식당, 항공편: 비행기 항공권, 항공권: 비행기표, 조명: 불 전등, 뉴스: 기사 소식, 책: 도서, 도서: 책,
  상품: 제품, 제품: 상품, 레시피: 요리법 조리법, 경로: 길, 비밀번호: 암호 패스워드, 사진: 이미지, 이미지: 사진, 숙소: 숙박,
  잔액: 잔고, 주식 가격: 주가, 문자 메시지: 문자, 열차: 기차, 기차: 열차, 동영상: 영상, 리뷰: 후기, 연락처: 전화번호}
# For tools and parameters that have no Korean description.
nouns: {name: 이름, id: ID, title: 제목, type: 종류, state: 상태, mode: 모드, size: 크기, page: 페이지, file: 파일,
  user: 사용자, order: 주문, message: 메시지, comment: 댓글, description: 설명, light: 조명, timer: 타이머,
  alarm: 알람, weather: 날씨, music: 음악, door: 문, brightness: 밝기, volume: 볼륨, event: 일정, owner: 소유자,
  reminder: 알림, email: 이메일, note: 메모, task: 할 일, product: 상품, price: 가격, account: 계정,
  stock: 주식, stock price: 주가, exchange rate: 환율, balance: 잔액, forecast: 예보, news: 뉴스, article: 기사, movie: 영화, book: 책, song: 노래,
  playlist: 플레이리스트, album: 앨범, artist: 아티스트, restaurant: 식당, table: 테이블, hotel: 호텔, room: 방, flight: 항공편, train: 기차, bus: 버스,
  ticket: 티켓, taxi: 택시, ride: 차량, car: 자동차, route: 경로, direction: 길, distance: 거리, traffic: 교통 상황, location: 위치, address: 주소,
  city: 도시, country: 국가, date: 날짜, time: 시간, start: 시작, end: 종료, duration: 기간, calendar: 캘린더, meeting: 회의, appointment: 예약,
  reservation: 예약, booking: 예약, schedule: 일정, contact: 연락처, phone: 전화, phone number: 전화번호, number: 번호, text: 텍스트, word: 단어,
  subject: 제목, body: 본문, content: 내용, folder: 폴더, directory: 폴더, document: 문서, image: 이미지, photo: 사진, video: 동영상, report: 보고서,
  project: 프로젝트, issue: 이슈, repository: 저장소, branch: 브랜치, channel: 채널, team: 팀, customer: 고객, employee: 직원, invoice: 청구서,
  payment: 결제, refund: 환불, money: 돈, amount: 금액, loan: 대출, interest: 이자, tax: 세금, tip: 팁, discount: 할인, total: 합계, bill: 요금,
  cart: 장바구니, item: 항목, quantity: 수량, package: 택배, delivery: 배송, shipment: 배송, status: 상태, detail: 상세 정보, info: 정보,
  information: 정보, list: 목록, history: 내역, result: 결과, review: 리뷰, rating: 평점, recipe: 레시피, food: 음식, coffee: 커피, pizza: 피자,
  temperature: 온도, thermostat: 온도 조절기, device: 기기, lock: 잠금장치, window: 창문, fan: 선풍기, plant: 식물, garden: 정원, water: 물,
  password: 비밀번호, length: 길이, width: 너비, height: 높이, weight: 무게, area: 넓이, radius: 반지름, age: 나이, color: 색상, language: 언어,
  category: 카테고리, priority: 우선순위, level: 단계, unit: 단위, currency: 통화, source: 원본, target: 대상, max: 최대, min: 최소, count: 개수,
  query: 검색어, keyword: 키워드, web: 웹, job: 채용 공고, game: 경기, score: 점수, seat: 좌석, class: 등급, zone: 구역, speed: 속도, value: 값,
  label: 라벨, tag: 태그, reason: 사유, method: 방법, format: 형식, code: 코드, random: 무작위, joke: 농담, doctor: 의사, store: 매장,
  warning: 경보, alert: 알림, frost: 서리, showtime: 상영 시간, work: 작품, creative work: 작품, nearby: 근처, facility: 시설, venue: 장소,
  profile: 프로필, setting: 설정, transaction: 거래, card: 카드, coupon: 쿠폰, menu: 메뉴, course: 강의, workout: 운동, post: 게시글, link: 링크}
# Each currency's word after an amount, its name alone, and how often it comes up.
currencies: {USD: [달러, 미국 달러, 5], KRW: [원, 원화, 5], JPY: [엔, 엔화, 3], EUR: [유로, 유로화, 3], CNY: [위안, 위안화, 2],
  GBP: [파운드, 영국 파운드, 1], AUD: [호주 달러, 호주 달러, 0.5], CAD: [캐나다 달러, 캐나다 달러, 0.5], CHF: [스위스 프랑, 스위스 프랑, 0.5],
  THB: [바트, 태국 바트, 0.5], VND: [베트남 동, 베트남 동, 0.5], HKD: [홍콩 달러, 홍콩 달러, 0.5], INR: [루피, 인도 루피, 0.5]}
unit_names: {길이: 미터 킬로미터 센티미터 마일 인치 피트 야드, 무게: 그램 킬로그램 파운드 온스 톤 근, 부피: 리터 밀리리터 갤런 컵,
  온도: 섭씨 화씨 켈빈, 넓이: 평 제곱미터 에이커 헥타르}
units: {second: 초, minute: 분, hour: 시간, day: 일, night: 박, week: 주, month: 개월, years: 년, km: km,
  meter: m, cm: cm, kg: kg, gram: g, ml: ml, kcal: kcal, percent: "%", won: 원, dollar: 달러, usd: 달러,
  degree: 도, page: 페이지, floor: 층, 퍼센트: "%", 백분율: "%", 미터: m, 센티미터: cm, 킬로그램: kg, 킬로미터: km,
  일수: 일, 횟수: 회, 매수: 장, 매수 수량: 주, 매도 수량: 주, 티켓: 장, 도서: 권, 길이: "", persons: 명, pieces: 개, eur: 유로, euro: 유로, jpy: 엔, yen: 엔, krw: 원,
  만원: 만원, 만 원: 만원, 천원: 천원, 천 원: 천원, 억원: 억원, 억 원: 억원,
  cny: 위안, gbp: 파운드, mile: 마일, inch: 인치, foot: 피트, pound: 파운드, ounce: 온스, liter: 리터, gallon: 갤런, pyeong: 평, 제곱미터: 제곱미터,
  celsius: 도, fahrenheit: 도, 섭씨: 도, 화씨: 도, 그램: g, 회차: 회, songs: 곡}
whole_units: 개 명 장 권 회 층 박 살 년 월 일 주 개월 페이지 원 곡
options: {celsius: 섭씨, fahrenheit: 화씨, metric: 미터법, asc: 오름차순, desc: 내림차순, ascending: 오름차순,
  descending: 내림차순, low: 낮음, medium: 보통 중간, high: 높음, normal: 보통 일반, urgent: 긴급, small: 스몰 소형,
  large: 라지 대형, easy: 쉬움, hard: 어려움, male: 남성 남자, female: 여성 여자, daily: 매일, weekly: 매주,
  monthly: 매월 매달, yearly: 매년, today: 오늘, tomorrow: 내일, day: 일, week: 주, month: 월, year: 연, all: 전체 전부,
  none: 없음, auto: 자동, manual: 수동, public: 공개, private: 비공개, open: 열림, closed: 닫힘, pending: 대기,
  active: 활성, completed: 완료, done: 완료, cancelled: 취소, card: 카드, cash: 현금, credit_card: 신용카드,
  car: 자동차 자가용, driving: 자동차 운전, walking: 도보, walk: 도보, transit: 대중교통, bus: 버스, subway: 지하철,
  train: 기차, bicycle: 자전거, taxi: 택시, economy: 이코노미 일반석, business: 비즈니스, standard: 일반 기본,
  premium: 프리미엄, express: 특급, price: 가격, rating: 평점, distance: 거리, date: 날짜, name: 이름, popularity: 인기,
  relevance: 관련도, latest: 최신, newest: 최신, cool: 냉방, heat: 난방, hot: 핫, iced: 아이스, red: 빨간색 빨강,
  blue: 파란색 파랑, green: 초록색, white: 흰색, black: 검은색, email: 이메일, sms: 문자, phone: 전화, image: 이미지,
  video: 동영상, text: 텍스트, ko: 한국어, en: 영어, ja: 일본어, zh: 중국어, fr: 프랑스어, es: 스페인어, korean: 한국어,
  english: 영어, krw: 원화 KRW, usd: 달러 USD, eur: 유로 EUR, jpy: 엔화 JPY, cny: 위안화 CNY, breakfast: 아침,
  lunch: 점심, dinner: 저녁, sports: 스포츠, technology: 기술, health: 건강, politics: 정치, work: 업무, personal: 개인}
result_fields: {status: 상태, id: ID, name: 이름, result: 결과, total: 합계, count: 개수, price: 가격, time: 시간,
  date: 날짜, location: 위치, message: 메시지, summary: 요약, value: 값, title: 제목, code: 코드, score: 점수,
  amount: 금액, category: 분류, owner: 담당자, rank: 순위, note: 비고, 상태: 상태, 번호: 번호, 내용: 내용, 장소: 장소}

# Casual words and their polite forms.
polite_words: {응: 네, 아니: 아니요, 아니다: 아니요, 안녕: 안녕하세요, 내가: 제가, 내: 제, 나한테: 저한테, 저기: 저기요, 있잖아: 있잖아요,
  미안한데: 죄송한데, 미안: 죄송해요, 미안해: 죄송해요, 잠깐: 잠깐만요, 잠깐만: 잠깐만요, 바쁘겠지만: 바쁘시겠지만, 잘 있어: 안녕히 계세요}
# A sentence's casual ending, as a pattern, and its polite forms. The longest that fits wins, and
# + stands for the ending itself.
polite_endings:
  " ?줘": [" 주세요", " 주세요", " 주세요", 주세요, 주세요]
  " ?줄래": [" 주실래요", " 주시겠어요"]
  " ?줄 수 있어": [" 주실 수 있나요", " 주실 수 있을까요", 줄 수 있어요]
  "부탁해": [부탁해요, 부탁드려요, 부탁드립니다]
  "고마워": [고마워요, 감사합니다]
  "어떻게 돼": [어떻게 되나요, 어떻게 돼요]
  "얼마나 돼": [얼마나 되나요, 얼마나 돼요]
  "얼마야": [얼마예요, 얼마인가요]
  "어때": [어때요, 어떤가요]
  "있어(?=[?])": [있어요, 있나요]
  "알아(?=[?])": [아세요]
  "궁금해": [궁금해요, 궁금합니다]
  "아니야": [아니에요]
  "이야/야": [이에요/예요, 입니다, 이요/요]
  "(?<!차)이야": [이에요]
  "(?<!분)야": [예요]
  "(?<=[었겠하마제디시])지|(?<=였)지": [죠]
  "은/는|더라고|[어아해돼때까래워게데네써와가려겨여나라짜떠자둬져쳐러애]": [+요]
