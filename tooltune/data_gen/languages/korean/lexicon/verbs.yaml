# Verbs that describe tools, and what people say for them. The first group that fits wins, and the
# last takes what is left. Model-written.
- english: [get, fetch, retrieve, read, check, show, view, display, describe, lookup, inform, list,
    return, provide, tell, report, query, track]
  stems: [조회, 확인, 알려, 알립, 보여, 가져, 불러, 반환, 제공, 출력, 표시, 안내, 리턴, 얻, 읽, 나열, 추적]
  says: [알려, 알려, 알려, 알려, 알려, 보여, 확인해, 조회해]
  looks_up: true
  requests:
    - <object>[이/가] (궁금해|어떻게 돼)
    - <object>[을/를] (알고 싶어|알 수 있을까|확인하고 싶어)
    - <object> ([좀] 확인 부탁해|좀 볼 수 있을까|좀 알 수 있을까)
- english: [search, find, look, locate, discover, browse]
  stems: [검색, 찾, 탐색]
  says: [찾아, 찾아, 검색해, 알려, 알아봐]
  looks_up: true
  requests: ["<object>[을/를] (찾고 싶어|찾고 있는데|찾을 수 있을까)", "<object> [좀] 찾아봐<ask>"]
- english: [recommend, suggest, pick]
  stems: [추천, 제안, 골라]
  says: [추천해, 추천해, 골라]
  looks_up: true
  requests: ["<object> (추천 [좀] 부탁해|뭐가 좋을까|추천받고 싶어)"]
- english: [calculate, compute, estimate, count, measure, solve]
  stems: [계산, 산출, 구합, 구하, 구한, 구해, 셉, 세어, 셈, 센다, 세는, 추정]
  says: [계산해, 계산해, 구해, 알려]
  looks_up: true
  calculates: true
  requests: ["<object>[이/가] (얼마야|얼마인지 알려줘|어떻게 돼|궁금해)"]
- {english: [book, reserve], stems: [예약, 예매], says: [예약해, 예약해, 잡아]}
- {english: [order, buy, purchase], stems: [주문, 구매, 구입], says: [주문해]}
- {english: [create, make, new, generate, build], stems: [생성, 만들, 만듭, 만든], says: [만들어, 만들어, 생성해]}
- {english: [write, compose, draft], stems: [작성, 씁, 쓰는], says: [작성해, 써]}
- {english: [play, stream], stems: [재생, 틀어, 틉, 들려], says: [틀어, 틀어, 재생해]}
- {english: [send, email, notify, forward], stems: [전송, 발송, 보내, 보냅, 보낸, 전달], says: [보내, 보내, 보내, 보내, 전송해]}
- {english: [add, insert, append, put, schedule], stems: [추가, 등록, 담], says: [추가해, 추가해, 넣어, 등록해]}
- {english: [place], stems: [넣], says: [넣어]}
- {english: [save, store, record, log], stems: [저장, 기록, 남기, 남깁], says: [저장해, 기록해, 남겨]}
- {english: [delete, remove, clear, erase], stems: [삭제, 제거, 지우, 지웁, 지운], says: [삭제해, 지워, 지워]}
- {english: [cancel, abort, revoke], stems: [취소, 철회], says: [취소해]}
- {english: [update, edit, modify, change, rename], stems: [수정, 변경, 업데이트, 갱신, 바꾸, 바꿉, 바꾼, 바꿔], says: [수정해, 변경해, 바꿔]}
- {english: [set, adjust, configure, control], stems: [설정, 조절, 조정, 제어, 맞추, 맞춥], says: [설정해, 맞춰]}
- {english: [transfer, wire], stems: [송금, 이체], says: [송금해, 이체해, 보내], moves_money: true}
- {english: [pay], stems: [결제, 납부, 지불], says: [결제해], moves_money: true}
- {english: [convert, exchange], stems: [변환, 환산, 환전], says: [변환해, 바꿔, 바꿔], converts: true}
- {english: [translate], stems: [번역], says: [번역해], converts: true}
- {english: [start, run, launch, execute], stems: [시작, 실행], says: [시작해, 실행해]}
- {english: [stop, pause, end, halt], stems: [중지, 정지, 종료, 중단, 멈], says: [멈춰, 중지해, 종료해]}
- {english: [enable, activate], stems: [켜, 켭, 켠], says: [켜]}
- {english: [disable, deactivate], stems: [끄, 끕, 끈], says: [꺼]}
- {english: [open], stems: [열어, 엽, 여는], says: [열어]}
- {english: [close], stems: [닫], says: [닫아]}
- {english: [lock], stems: [잠그, 잠급, 잠근], says: [잠가]}
- {english: [move], stems: [이동, 옮], says: [옮겨, 이동해]}
- {english: [call, hail], stems: [호출, 부르, 부릅, 부른], says: [불러, 호출해]}
- {english: [dial], stems: [겁니, 거는, 걸어], says: [걸어]}
- {english: [draw], stems: [뽑, 추첨], says: [뽑아]}
- {english: [upload, post, publish, push], stems: [업로드, 게시, 올리, 올립], says: [올려, 업로드해]}
- {english: [download], stems: [다운로드, 내려받], says: [다운로드해, 받아]}
- {english: [summarize], stems: [요약], says: [요약해, 정리해], converts: true}
- {english: [analyze], stems: [분석], says: [분석해]}
- {english: [compare], stems: [비교], says: [비교해]}
- {english: [apply, submit, request], stems: [신청, 접수], says: [신청해, 접수해]}
- {english: [rate, review], stems: [평가], says: [평가해]}
- {english: [share], stems: [공유], says: [공유해]}
- {english: [copy, duplicate], stems: [복사], says: [복사해]}
- {english: [print], stems: [인쇄], says: [인쇄해, 출력해]}
- {english: [invite], stems: [초대], says: [초대해]}
- {english: [sell], stems: [매도, 판매], says: [팔아]}
- {english: [rent, borrow], stems: [대여, 빌리, 빌립], says: [빌려, 대여해]}
- {english: [register, enroll], stems: [가입], says: [등록해]}
- {english: [water], stems: [], says: [물 뿌려]}
- {english: [], stems: [], says: [처리해]}
