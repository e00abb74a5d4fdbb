# The Korean counterpart of the English results.yaml. Korean apps return text in either language.
# Model-written.
lists:
  completed: [저장, 등록, 생성, 변경, 전송, 접수, 예약, 적용, 처리, 추가, 설정, 확정, 반영]
  subject: [요청, 내용, 항목, 내역, 작업, 신청, 변경 사항, 일정, 주문]
  success: [OK, ok, Done, Success, "true", 200 OK, 완료, 성공, 처리 완료, 정상 처리, 오류 없음]
  result_message:
    - (정상적으로|성공적으로|) <completed>(되었습니다|했습니다|됐습니다)[.]
    - <subject> <completed> (완료|성공)[ \(<code>\)]
    - '<subject> <completed>(되었습니다|했습니다). (접수|확인|예약) 번호: <code>'
    - (Saved|Created|Updated|Sent) [<code>] successfully.
  result_state: [확정, 대기, 진행 중, 완료, 배송 중, 승인, 운영 중, 마감]
  fact:
    - (<name>|<business>|<full_name>)(,| -|:) (<town>|<result_state>|<calendar_day>), (<clock>|<day>000원|<code>)
    - (<town>|<business>) 기준 <day>(건|개|분|도|점)입니다.
    - '(상태|결과|담당자|최근 기록): (<result_state>|<code>|<full_name>|<day>)'
  nothing: [검색 결과가 없습니다., 결과 없음, 일치하는 항목이 없습니다., 조회된 내역이 없습니다., 0건, No results found.]
action:
  - &message {returns: <result_message>, answers: ["처리했습니다: {result}"]}
  - *message
  - *message
  - *message
  - &success {returns: <success>, answers: &done [처리했습니다.]}
  - *success
  - {returns: null, answers: *done}
  - {returns: {}, answers: *done}
  - {returns: {success: true}, answers: *done}
  - {returns: {status: ok, errors: []}, answers: *done}
  - {returns: {status: success, message: <result_message>}, answers: ["처리했습니다: {message}"]}
  - {returns: {content: [{type: text, text: <result_message>}], isError: false}, answers: ["처리했습니다: {text}"]}
  - {returns: {id: <code>, status: <result_state>}, answers: ["처리했습니다. ID는 {id}입니다."]}
  - {returns: {success: true, data: {id: 48213}}, answers: ["처리했습니다. ID는 {id}입니다."]}
  - {returns: {접수번호: <code>, 담당자: <full_name>}, answers: ["처리했습니다. 접수 번호는 {접수번호}입니다."]}
lookup:
  - &fact {returns: <fact>, answers: ["확인했습니다: {result}"]}
  - *fact
  - {returns: 372.5, answers: ["확인해 보니 결과는 {result}입니다."]}
  - {returns: {content: [{type: text, text: <fact>}], isError: false}, answers: ["확인했습니다: {text}"]}
  - {returns: [], answers: &empty [확인해 보니 결과가 없습니다.]}
  - {returns: {results: [], total: 0}, answers: *empty}
  - {returns: <nothing>, answers: *empty}
  - {returns: {id: <code>, status: <result_state>}, answers: ["확인해 보니 {id}의 상태는 {status}입니다."]}
  - {returns: {이름: <business>, 위치: <town>}, answers: ["확인해 보니 이름은 {이름}, 위치는 {위치}입니다."]}
  - {returns: {count: 86}, answers: ["확인해 보니 개수는 {count}입니다."]}
  - returns: {ok: true, data: {name: <name>, owner: {full_name: <full_name>}}}
    answers: ["확인해 보니 {name}의 담당자는 {full_name}입니다."]
  - returns: [<name>, <name>, <name>]
    answers: ["확인해 보니 여러 건이 있고, 첫 번째는 {result}입니다."]
  - returns: {items: [{name: <business>, price: 12900}, {name: <business>, price: 24000}], next: null}
    answers: ["확인해 보니 여러 건이 있고, 첫 번째는 {name}, 가격은 {price}입니다."]
