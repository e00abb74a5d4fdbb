# Sentence frames that suit any tool. Capitals are filled from the schema. Users' sentences are
# casual here, and `polite_endings` in words.yaml turns them polite. Model-written.
ask: [줘, 줘, 줘, 줘, 줘, 줘, 줘, 줘, " 줘", " 줘", 줄래, 줄래, 줄 수 있어, 줄 수 있어]
any:
  - <object>(을/를|| 좀) SETTING VERB<ask>
  - <object>(| 좀||) SETTING VERB<ask>
wish:
  - <object>[을/를] SETTING ACTION(하고 싶어|하고 싶은데|하려고 하는데|할게|해야 돼)
  - <object> SETTING ACTION( 부탁해| 좀 부탁해| 가능할까|할 수 있을까)
conversion:
  - AMOUNT( ||)SOURCE(을/를|) TARGET으로/로 (<verb>|바꿔|계산해)<ask>
  - AMOUNT( ||)SOURCE(은/는|이면/면|) TARGET으로/로 (얼마야|얼마나 돼?|얼마인지 알려<ask>)
  - AMOUNT( ||)SOURCE[을/를] TARGET으로/로 (바꾸면|하면|환산하면) (얼마야|얼마나 돼?|어떻게 돼)
fixed_conversion: ["<object>(은/는|이면/면|) SETTING (얼마야|얼마나 돼?|하면 얼마야|바꾸면 어떻게 돼)"]
rate:
  - SOURCE( 대비|에서) TARGET <thing> (얼마야|어떻게 돼|<verb><ask>)
  - SOURCE[을/를] TARGET으로/로 바꿀 때 <thing>[이/가] (얼마야|어떻게 돼|궁금해)
web_searches:
  - "{} [좀] (검색해|찾아|알아봐)<ask>"
  - "(인터넷에서|웹에서) [{}] [좀] (검색해|찾아)<ask>"
  - "{}[이/가] 궁금한데 [좀] (검색해|찾아봐)<ask>"

# Several labelled values in one clause: each label's particle, the joint, and the ending.
calculation_facts:
  - ["", "(,|에)", (이면/면|인데|일 때)]
  - ["", ",", (이면/면|인데| 기준으로)]
  - [이/가, 이고/고, (이면/면|인데|일 때)]
lookup_facts: [["", ",", (으로/로|인데| 기준으로)], [은/는, 이고/고, 인데]]
action_facts: [[은/는, ",", "으로/로[ 해서]"], ["", ",", 으로/로]]

labelled_phrases: ["LABEL은/는 {}UNIT으로/로[ 해서| 하고]", "LABEL {}UNIT으로/로"]
lookup_phrases: ["LABEL {}UNIT(으로/로| 기준으로)", "LABEL(은/는|이/가) {}UNIT인데"]
studied_text: ["{}UNIT(|에서)", "{}UNIT 이 (문장|글)(|에서)"]
labelled_fields: ["LABEL {}UNIT"]
labelled_statements:
  - LABEL은/는 {}UNIT이야/야
  - LABEL은/는 {}UNIT(이야/야|으로/로 해줘|으로/로 부탁해|으로/로 할게)
bare_statements: ["{}UNIT이야/야", "{}UNIT으로/로 (해줘|부탁해)"]
labelled_questions:
  - LABEL을/를 (알려 주세요.|알려 주시겠어요?|말씀해 주세요.)
  - LABEL이/가 어떻게 되나요?
option_phrases: ["{}으로/로"]
option_questions: ["LABEL은/는 OPTIONS 중에서 (어떤 걸로 할까요?|골라 주세요.)"]
references: ["(그|그|아까 그|방금 그) LABEL"]

# The words for true, those for false, and a question that yes or no answers.
flag_plain: [LABEL으로/로|LABEL 옵션으로, LABEL 없이|LABEL은/는 빼고, LABEL으로/로 (할까요|해 드릴까요)?]
flag_included: [LABEL 포함해서|LABEL 넣어서|LABEL도 넣어서, LABEL 없이|LABEL은/는 빼고, LABEL도 (포함할까요|넣을까요)?]
flag_only: [LABEL만|LABEL으로/로만, LABEL이/가 아니어도 되니까|LABEL 상관없이, LABEL으로/로만 할까요?]
flag_phrases: ["{}"]
flag_fields: ["{}"]
flag_statements: ["{} (해줘|부탁해)"]
flag_questions: []
switch_phrases: ["{} 주고"]
switch_statements: ["{}줘"]
switch_questions: ["켤까요, 끌까요?"]

# Requests about a tool's THING that ask for nothing that it does.
other_errands: ["[아까 그|지난번|어제] THING [좀] VERB<ask>"]
remarks:
  - THING(을/를 주제로|이/가 나오는) (짧은 시|농담|짧은 이야기) 하나 (지어|만들어)<ask>
  - (요즘|아까) (친구|동생|동료)이랑/랑 THING 얘기를 (많이|한참) 했어
  - THING 때문에 (어제|지난주에|예전에) 고생 좀 했어
musings:
  - THING(이라는/라는 말은 무슨 뜻이야?|이/가 무슨 뜻인지 쉽게 설명해<ask>)
  - 옛날 사람들은 THING 없이 어떻게 살았을까
