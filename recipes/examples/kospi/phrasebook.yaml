# Wording for serve/kospi.py. Model-written.
# A company is copied as it is said, nickname or code, and the app resolves it.
language: ko
lists:
  now: [지금, 오늘]
  tell: [알려줘, 알려줘, 알려줄래, 보여줘, 확인해줘, 조회해줘, 찾아줘, 말해줘, 알려줄 수 있어]
  price: [주가, 주가, 주가, 시세, 현재가, 현재 주가, 주식 가격, 주식 시세]
  kospi: [코스피, 코스피, 코스피 지수, 코스피 지수, 코스피지수, KOSPI, KOSPI 지수, 종합주가지수]
  trading_day: ["20(2|3)<digit>-(0(1|2|3|4|5|6|7|8|9)|1(0|1|2))-(1<digit>|2(0|1|2|3|4|5|6|7|8))"]
  listed: [삼성전자, 삼성전자우, SK하이닉스, LG에너지솔루션, 삼성바이오로직스, 현대차, 기아, 셀트리온,
    NAVER, 카카오, 카카오뱅크, 카카오페이, POSCO홀딩스, 포스코퓨처엠, 포스코인터내셔널, LG화학, LG전자,
    LG, LG디스플레이, LG이노텍, LG생활건강, LG유플러스, 삼성SDI, 삼성물산, 삼성전기, 삼성생명, 삼성화재,
    삼성에스디에스, 삼성중공업, 삼성증권, 삼성카드, SK텔레콤, SK, SK이노베이션, SK스퀘어, SK바이오팜, KT,
    KT&G, KB금융, 신한지주, 하나금융지주, 우리금융지주, 메리츠금융지주, 기업은행, 미래에셋증권, 키움증권,
    DB손해보험, 현대모비스, 현대글로비스, 현대건설, 현대제철, 현대로템, HD현대중공업, HD한국조선해양,
    HD현대일렉트릭, 한화에어로스페이스, 한화오션, 한화솔루션, 한화시스템, 한국항공우주, 두산에너빌리티, 두산밥캣,
    한국전력, 한국가스공사, S-Oil, 고려아연, 롯데케미칼, 롯데쇼핑, 대한항공, HMM, 크래프톤, 엔씨소프트, 넷마블,
    하이브, 아모레퍼시픽, CJ제일제당, CJ대한통운, 농심, 삼양식품, 오리온, 오뚜기, 하이트진로, 이마트, 신세계,
    호텔신라, 강원랜드, 코웨이, 유한양행, 한미약품, 한미반도체]
  nickname: [삼전, 삼성전자 우선주, 삼전우, 하이닉스, 에스케이하이닉스, 엘지에너지솔루션, LG엔솔, 엘지엔솔,
    삼바, 현대자동차, 기아차, 기아자동차, 네이버, 카뱅, 포스코홀딩스, 포스코, 엘지화학, 엘지전자, 엘지,
    엘지디스플레이, 엘지이노텍, 엘지생활건강, LG생건, 엘지유플러스, 유플러스, 삼성SDS, 에스케이텔레콤, SKT,
    에스케이, SK이노, 케이티, 케이티앤지, KB금융지주, 신한금융지주, 신한금융, 하나금융, 우리금융, 메리츠금융,
    IBK기업은행, 현대중공업, 한국조선해양, 현대일렉트릭, 한화에어로, KAI, 한전, 가스공사, 에쓰오일, 에스오일,
    엔씨]
  known_code: ["005930", "005935", "000660", "373220", "207940",
    "005380", "000270", "068270", "035420", "035720", "323410",
    "377300", "005490", "003670", "047050", "051910", "066570",
    "003550", "034220", "011070", "051900", "032640", "006400",
    "028260", "009150", "032830", "000810", "018260", "010140",
    "016360", "029780", "017670"]
  # Made-up names, so that the model learns to copy a name and not to recall one.
  unlisted: ["(대한|한국|동양|삼화|대성|신일|태평|한일|동원|세방|<invented>)(전자|화학|제약|건설|증권|철강|식품|산업|홀딩스|중공업|바이오|해운)"]
tools:
  get_stock_price:
    requests:
      - "[<now>] [{company}] <price> [좀] <tell>"
      - "[{company}] [<now>] <price> [좀] <tell>"
      - "[<now>] [{company}] <price>[이/가] (얼마야|어떻게 돼|어때|얼마지|궁금해)"
      - "[{company}] <price>[은/는] [<now>] (얼마야|얼마나 해|어느 정도야)"
      - "{company}의 [현재] (주가|주식 가격|시세)을/를 <tell>"
      - "{company}[은/는] [<now>] (얼마야|얼마 해|얼마나 해|얼마에 거래돼)"
      - "{company} [주식] (한 주에|1주에|주당) (얼마야|얼마나 해|얼마인지 알려줘)"
      - "{company} 한 주 사려면 얼마 (있어야 돼|필요해|들어)"
      - "{company} (주가|현재가|시세|오늘 주가|주식|종가)"
      - "(주가|현재가|시세) {company}"
      - "오늘 {company} (어때|올랐어|떨어졌어|올랐어 내렸어|많이 빠졌어)"
      - "{company} 오늘 (얼마나|몇 퍼센트|몇 프로) (올랐어|내렸어|빠졌어)"
      - "{company} (전일 대비|어제보다) (얼마나 올랐어|올랐어|어떻게 됐어|얼마나 떨어졌어)"
      - "{company} (오늘 종가|마감 가격)[이/가] (얼마야|얼마였어|어떻게 돼)"
      - "{company} 오늘 얼마에 (마감했어|끝났어)"
      - "{company} 지금 (빨간불이야 파란불이야|오르고 있어|상승 중이야|떨어지고 있어)"
      - "{company}을/를 (살까|팔까) 하는데 지금 (얼마야|가격 좀 봐줘|시세가 어떻게 돼)"
      - "{company} (들고 있는데|갖고 있는데|물려 있는데) (지금 얼마야|오늘 주가 좀 봐줘|현재가가 궁금해)"
      - "(친구|동료|아버지)이/가 {company} 얘기를 하던데 (지금 얼마야|주가가 어떻게 돼)"
      - "{company} <price>[을/를] (알고 싶어|보고 싶어|확인하고 싶어)"
      - "{company} <price> (조회|확인) 부탁해"
      - "{company} 종목 (현재가|시세|지금 가격) <tell>"
      - "혹시 {company} <now> 얼마인지 (알아|알 수 있을까|알려줄래)"
      - "{company} 지금 (5만|7만|10만|20만) 원 (넘었어|넘어|아래야)"
      - "(주식|종목) (시세|현재가|가격) 하나만 <tell>"
      - "(내가 산|내가 가진|관심 있는) (주식|종목) 지금 얼마인지 (궁금해|알려줘)"
    parameters:
      company: &company
        values:
          - {say: "<listed>", weight: 10}
          - {say: "(삼성전자|SK하이닉스|SK텔레콤|현대차|카카오|네이버)", weight: 3}
          - {say: "<nickname>", weight: 4}
          - {say: "<known_code>", weight: 3}
          - {say: "(0|0|0|1|2|3)<digit><digit><digit><digit>0", weight: 2}
          - {say: "<unlisted>", weight: 3}
        phrases: ["{}", "{} 말인데", "{} 종목"]
        statements: ["{}이야/야", "{} 말이야", "{}으로/로 (해줘|봐줘|부탁해)", "종목은 {}이야/야", "{} (봐줘|알려줘)"]
        questions: ["어느 종목인지 회사 이름이나 종목 코드를 알려 주세요.", "어떤 종목을 조회할까요?"]
        omitted: [내 종목, 어제 산 거, 내가 가진 주식]
        references: [그 종목, 그 회사, 아까 그 종목, 방금 그 회사]
    near_misses:
      - requests:
          - "<listed> (10|5|100|한) 주 (사줘|매수해줘|팔아줘|매도해줘)"
          - "<listed> [전량] (매도|매수) 주문 넣어줘"
          - "<listed> (배당금|PER|시가총액|영업이익|외국인 순매수|공매도 잔고) <tell>"
          - "<listed> (최근 뉴스|공시|실적 발표일) <tell>"
          - "<listed> (내일|다음 주에|내년에) (오를까|떨어질까|얼마까지 갈까)"
          - "<listed> (10만|5만|20만) 원 되면 알림 보내줘"
          - "(테슬라|애플|엔비디아|아마존|도요타) <price> <tell>"
          - "(비트코인|이더리움|금|달러 환율) 지금 얼마야"
          - "내 (계좌 잔고|수익률|예수금) <tell>"
          - "(오를|살 만한) 종목 [좀] 추천해줘"
          - "<listed> 고객센터 전화번호 <tell>"
        replies: ["<declined>"]
      - requests:
          - "(PER|PBR|시가총액|공매도|배당락|우선주|상한가|유상증자|액면분할)이/가 (뭐야|무슨 뜻이야)"
          - "주가는 (왜 오르내려|어떻게 정해져)"
          - "주식이랑 채권은 뭐가 달라"
          - "<listed>은/는 뭐 하는 회사야"
          - "주식 처음 시작하는데 뭐부터 공부해야 돼"
          - "분산 투자가 왜 중요해"
    results:
      - returns: {company: "<listed>", price: 84300, change_percent: 2.87, date: "<trading_day>"}
        answers: &risen ["{company} 주가는 {date} 기준 {price}원으로, 전일보다 {change_percent}% 올랐어요."]
      - returns: {company: "<listed>", price: 412500, change_percent: 0.94, date: "<trading_day>"}
        answers: *risen
      - returns: {company: "<listed>", price: 57800, change_percent: -1.68, date: "<trading_day>"}
        answers: &fallen ["{company} 주가는 {date} 기준 {price}원으로, 전일보다 내렸어요\\({change_percent}%\\)."]
      - returns: {company: "<listed>", price: 9640, change_percent: -4.35, date: "<trading_day>"}
        answers: *fallen
      - returns: {company: "<listed>", price: 196000, change_percent: 0.0, date: "<trading_day>"}
        answers: ["{company} 주가는 {date} 기준 {price}원으로, 전일과 같아요."]
  get_price_change:
    requests:
      - "[{company}] [{period}] (수익률|등락률|상승률|주가 변동|주가 변화) [좀] <tell>"
      - "[{period}] [{company}] (수익률|등락률|주가 흐름|주가 추이)[이/가] (어때|어떻게 돼|궁금해)"
      - "[{company}] {period} (얼마나|몇 퍼센트|몇 프로) (올랐어|떨어졌어|빠졌어|움직였어)"
      - "{period} [{company}] [주가] (얼마나|많이) (올랐어|내렸어|떨어졌어)"
      - "{company} 주가[이/가] {period} (어땠어|어떻게 변했어|올랐어 내렸어)"
      - "{company}의 {period} (수익률|등락률|주가 변화)을/를 <tell>"
      - "{company} {period} (수익률|등락률|추이|흐름|성과)"
      - "{company} {period} 주가 (흐름|추이|변동) [좀] <tell>"
      - "{company} {period} (오른 거야 내린 거야|플러스야 마이너스야|상승세였어)"
      - "{company}을/를 {period} 들고 있었으면 (수익이 얼마야|몇 퍼센트 벌었어|수익률이 어떻게 돼)"
      - "{company} (살까|팔까) 고민 중인데 [{period}] (주가 흐름|등락률)부터 보고 싶어"
      - "{company} (그동안|예전보다|전보다) 얼마나 (올랐는지|떨어졌는지) (궁금해|알려줘)"
      - "{company} 기간별 (수익률|등락률) <tell>"
      - "혹시 {company} {period} 얼마나 (올랐는지|빠졌는지) (알아|알 수 있을까)"
      - "(종목|주식) (수익률|등락률) 하나만 (계산해줘|확인해줘)"
    parameters:
      company: *company
      period:
        values:
          - {value: 5d, say: "([최근 |지난 ](일주일|한 주|1주일|5일)(| 동안|간)|일주일 새)"}
          - {value: 1mo, say: "([최근 |지난 ](한 달|한달|1개월|30일)(| 동안|간)|한 달 새)"}
          - {value: 3mo, say: "[최근 |지난 ](석 달|세 달|3개월|3달)(| 동안|간)"}
          - {value: 6mo, say: "[최근 |지난 ](반년|6개월|여섯 달)(| 동안|간)"}
          - {value: 1y, say: "([최근 |지난 ](1년|일 년|12개월)(| 동안|간)|1년 새)"}
          - {value: ytd, say: "(올해|올해 들어|올 들어|연초 이후|연초부터|연초 대비|금년)"}
        phrases: ["{}"]
        statements: ["{} (봐줘|알려줘|어땠는지 봐줘)", "{} 말이야"]
        questions: ["기간은 일주일, 한 달, 석 달, 반년, 1년, 올해 중에서 골라 주세요.", "어느 기간을 볼까요?"]
        omitted: [그동안, 한동안]
    near_misses:
      - requests:
          - "<listed> (10년|5년|20년|상장 이후) 수익률 <tell>"
          - "<listed> (차트|캔들 차트|이동평균선) 그려줘"
          - "(이번 달|올해) 제일 많이 오른 종목 <tell>"
          - "내 펀드 수익률 <tell>"
        replies: ["<declined>"]
      - requests: ["수익률은 어떻게 계산해", "복리가 뭐야", "장기 투자의 장점이 뭐야"]
    results:
      - returns: {company: "<listed>", since: "<trading_day>", change_percent: 23.46, price: 128700}
        answers: &up ["{company} 주가는 {since} 이후 {change_percent}% 올라 지금 {price}원이에요."]
      - returns: {company: "<listed>", since: "<trading_day>", change_percent: 5.12, price: 46250}
        answers: *up
      - returns: {company: "<listed>", since: "<trading_day>", change_percent: -14.73, price: 73900}
        answers: &down ["{company} 주가는 {since} 이후 내려서\\({change_percent}%\\) 지금 {price}원이에요."]
      - returns: {company: "<listed>", since: "<trading_day>", change_percent: -3.58, price: 305000}
        answers: *down
  get_kospi_index:
    requests:
      - "[<now>] <kospi> [좀] <tell>"
      - "[<now>] <kospi>[이/가] (얼마야|몇이야|어때|어떻게 돼|몇 포인트야|궁금해)"
      - "<kospi>[은/는] <now> (얼마야|몇이야|어느 정도야)"
      - "<kospi> 오늘 (올랐어|떨어졌어|얼마나 빠졌어|몇 퍼센트 올랐어|얼마에 마감했어)"
      - "<kospi> (2500|3000|4000|5000)[선] (넘었어|깨졌어|회복했어)"
      - "[<now>] <kospi>"
      - "오늘 (국내 증시|주식 시장|국장|한국 증시|장) (어때|어땠어|분위기 어때|올랐어)"
      - "(국내 증시|주식 시장|국장) [전체] (상황|분위기|시황) [좀] <tell>"
      - "(뉴스에서|다들) 증시가 (난리라던데|많이 올랐다던데|폭락했다던데) <kospi> 지금 몇이야"
      - "혹시 <now> <kospi> 몇인지 (알아|알 수 있을까)"
      - "<kospi>[을/를] (확인하고 싶어|알고 싶어|보고 싶어)"
    near_misses:
      - requests:
          - "[<now>] (나스닥|코스닥|다우 지수|S&P 500|닛케이 지수|상하이 지수) (어때|몇이야|<tell>)"
          - "<kospi> (내일|연말에) (오를까|얼마까지 갈까)"
          - "코스피 (시가총액|거래량) 순위 <tell>"
        replies: ["<declined>"]
      - requests: ["코스피가 뭐야", "코스피랑 코스닥은 뭐가 달라", "주가 지수는 어떻게 계산해", "서킷브레이커가 뭐야"]
    results:
      - returns: {index: 4187.36, change_percent: 1.42, date: "<trading_day>"}
        answers: ["코스피 지수는 {date} 기준 {index}포인트로, 전일보다 {change_percent}% 올랐어요."]
      - returns: {index: 3954.18, change_percent: -1.27, date: "<trading_day>"}
        answers: ["코스피 지수는 {date} 기준 {index}포인트로, 전일보다 내렸어요\\({change_percent}%\\)."]
