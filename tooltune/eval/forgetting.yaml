# Prompts for the forgetting check, by language. Model-written, and never to be trained on.
# `questions` maps a question to its keywords, and `requests` a request to its tool and arguments.
en:
  questions:
    What is the capital of Norway?: [Oslo]
    Which country is Lisbon in?: [Portugal]
    Which metal is liquid at room temperature?: [mercury]
    Who wrote Pride and Prejudice?: [Austen]
    Which element has the symbol K?: [potassium]
    what language do they speak in austria: [German]
    Which organ produces insulin?: [pancreas]
    What is the currency of India?: [rupee, rupees]
    Who composed the Moonlight Sonata?: [Beethoven]
    which continent is Kenya on: [Africa]
    What do caterpillars turn into?: [butterfly, butterflies, moths]
    Who painted The Starry Night?: [Gogh]
    What is frozen water called?: [ice]
    Which river runs through London?: [Thames]
    what is the chemical symbol for iron: [Fe]
    Who was the first president of the United States?: [Washington]
    Which fruit is dried to make raisins?: [grape, grapes]
    Which planet has the Great Red Spot?: [Jupiter]
    who proposed natural selection: [Darwin]
    Which mountain range is Everest in?: [Himalaya, Himalayas, Himalayan]
    What pigment makes leaves green?: [chlorophyll]
    What is the capital of Egypt?: [Cairo]
    Who invented the telephone?: [Bell]
    which animal gives us wool: [sheep]
    What force keeps the Moon in orbit?: [gravity, gravitational, gravitation]
    In which city is the Colosseum?: [Rome]
    Which bean does tofu come from?: [soy, soya, soybean, soybeans]
    who wrote 1984: [Orwell]
    Which instrument measures air pressure?: [barometer]
    What is the hardest natural mineral?: [diamond]
  tools:
    - name: renew_library_loan
      description: Renew the loan of a library book.
      parameters: {type: object, properties: {title: {type: string}, weeks: {type: integer}}, required: [title]}
    - name: get_tide_table
      description: Get the tide table for a harbour.
      parameters: {type: object, properties: {harbour: {type: string}}, required: [harbour]}
    - name: roll_dice
      description: Roll some dice.
      parameters: {type: object, properties: {count: {type: integer}, sides: {type: integer}}, required: [count, sides]}
    - name: find_rhymes
      description: Find words that rhyme with a word.
      parameters: {type: object, properties: {word: {type: string}}, required: [word]}
    - name: rent_kayak
      description: Rent a kayak.
      parameters: {type: object, properties: {size: {type: string, enum: [single, double]}, hours: {type: integer}}, required: [size, hours]}
  requests:
    Renew my loan of Middlemarch: [renew_library_loan, {title: Middlemarch}]
    I need Dracula for 2 more weeks, renew it please: [renew_library_loan, {title: Dracula, weeks: 2}]
    extend the library loan on Persuasion by 3 weeks: [renew_library_loan, {title: Persuasion, weeks: 3}]
    Can the library let me keep Ivanhoe longer?: [renew_library_loan, {title: Ivanhoe}]
    Get the tide table for Falmouth: [get_tide_table, {harbour: Falmouth}]
    When is high tide in Whitby?: [get_tide_table, {harbour: Whitby}]
    tides at Oban please: [get_tide_table, {harbour: Oban}]
    I'm sailing out of Kinsale, what are the tides doing?: [get_tide_table, {harbour: Kinsale}]
    Roll 3 dice with 6 sides: [roll_dice, {count: 3, sides: 6}]
    throw two 20-sided dice: [roll_dice, {count: 2, sides: 20}]
    I need a roll of 5 dice, 8 sides each: [roll_dice, {count: 5, sides: 8}]
    Roll one twelve-sided die for me: [roll_dice, {count: 1, sides: 12}]
    Find rhymes for lantern: [find_rhymes, {word: lantern}]
    What rhymes with meadow?: [find_rhymes, {word: meadow}]
    my poem needs a rhyme for thistle: [find_rhymes, {word: thistle}]
    List words that rhyme with "copper": [find_rhymes, {word: copper}]
    Rent a single kayak for 2 hours: [rent_kayak, {size: single, hours: 2}]
    We'd like a double kayak for 4 hours: [rent_kayak, {size: double, hours: 4}]
    three hours in a single kayak please: [rent_kayak, {size: single, hours: 3}]
    Can I hire a double kayak for one hour?: [rent_kayak, {size: double, hours: 1}]
ko:
  questions:
    노르웨이의 수도는 어디야?: [오슬로, Oslo]
    리스본은 어느 나라 도시예요?: [포르투갈, Portugal]
    상온에서 액체인 금속이 뭐야?: [수은, mercury]
    오만과 편견을 쓴 작가는 누구인가요?: [오스틴, Austen]
    인슐린을 만드는 장기가 어디야?: [췌장, pancreas]
    인도의 화폐 단위는 뭐예요?: [루피, rupee]
    월광 소나타 작곡가 알려줘: [베토벤, Beethoven]
    케냐는 어느 대륙에 있어?: [아프리카, Africa]
    애벌레는 자라서 뭐가 돼?: [나비, 나방]
    별이 빛나는 밤을 그린 화가는?: [고흐, Gogh]
    런던을 가로지르는 강 이름이 뭐야?: [템스, 템즈, Thames]
    대적점이 있는 행성은 어디예요?: [목성, Jupiter]
    자연 선택설을 주장한 사람은 누구야?: [다윈, Darwin]
    에베레스트는 어느 산맥에 있나요?: [히말라야, Himalayas]
    잎을 초록색으로 만드는 색소는?: [엽록소, 클로로필]
    이집트 수도가 어디더라: [카이로, Cairo]
    거북선으로 유명한 조선의 장군은 누구예요?: [이순신]
    제주도에서 가장 높은 산은?: [한라산]
    건포도의 원료가 되는 과일을 영어로 뭐라고 해?: [grape, grapes]
    가장 단단한 천연 광물이 뭐야?: [다이아몬드, 금강석]
  tools:
    - name: extend_book_loan
      description: 도서관에서 빌린 책의 대출을 연장합니다.
      parameters: {type: object, properties: {title: {type: string}, weeks: {type: integer}}, required: [title]}
    - name: get_tide_times
      description: 항구의 물때를 조회합니다.
      parameters: {type: object, properties: {port: {type: string}}, required: [port]}
    - name: throw_dice
      description: 주사위를 던집니다.
      parameters: {type: object, properties: {count: {type: integer}, sides: {type: integer}}, required: [count, sides]}
    - name: find_antonym
      description: 낱말의 반대말을 찾습니다.
      parameters: {type: object, properties: {word: {type: string}}, required: [word]}
    - name: rent_hanbok
      description: 한복을 대여합니다.
      parameters: {type: object, properties: {sets: {type: integer}, hours: {type: integer}}, required: [sets, hours]}
  requests:
    도서관 책 홍길동전 대출 연장해 줘: [extend_book_loan, {title: 홍길동전}]
    도서관에서 빌린 데미안 2주 더 연장해 주세요: [extend_book_loan, {title: 데미안, weeks: 2}]
    삼국지 반납을 3주 미루고 싶어요: [extend_book_loan, {title: 삼국지, weeks: 3}]
    빌린 책 소나기 대출 기간 좀 늘려 줄래?: [extend_book_loan, {title: 소나기}]
    목포 물때 알려줘: [get_tide_times, {port: 목포}]
    군산은 만조가 언제예요?: [get_tide_times, {port: 군산}]
    통영 물때표 좀 볼 수 있을까요: [get_tide_times, {port: 통영}]
    여수에서 배를 띄우려는데 물때가 어때?: [get_tide_times, {port: 여수}]
    6면 주사위 3개 던져 줘: [throw_dice, {count: 3, sides: 6}]
    20면체 주사위 두 개 굴려 주세요: [throw_dice, {count: 2, sides: 20}]
    주사위 5개, 8면짜리로 던져: [throw_dice, {count: 5, sides: 8}]
    12면 주사위 하나만 굴려 봐: [throw_dice, {count: 1, sides: 12}]
    겸손의 반대말 찾아줘: [find_antonym, {word: 겸손}]
    희망 반대말이 뭐예요?: [find_antonym, {word: 희망}]
    절약과 뜻이 반대인 낱말을 알려 주세요: [find_antonym, {word: 절약}]
    반대말 검색 부탁해, 단어는 풍요: [find_antonym, {word: 풍요}]
    한복 2벌 4시간 빌릴게요: [rent_hanbok, {sets: 2, hours: 4}]
    3시간 동안 한복 1벌 대여해 줘: [rent_hanbok, {sets: 1, hours: 3}]
    한복 네 벌을 두 시간 빌리고 싶어요: [rent_hanbok, {sets: 4, hours: 2}]
    한복 대여 5벌, 6시간이요: [rent_hanbok, {sets: 5, hours: 6}]
