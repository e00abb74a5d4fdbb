# Wording for serve/web_search.py. Model-written, as are the short answers to timeless questions.
# What changes with time is searched for. Questions on the same topics that do not change are not.
language: en
lists:
  wondering: ["quick question,", "I was wondering,", "remind me,", "tell me,", "just curious,", "for a quiz,"]
  team: [Arsenal, Liverpool, Barcelona, Bayern Munich, Lakers, Celtics, Dodgers, Chiefs,
    All Blacks, Tottenham, Inter Miami, Maple Leafs, LG Twins, Mumbai Indians]
  priced: [gold, oil, bitcoin, ethereum, copper, wheat, natural gas, coffee, lithium, eggs]
  software: [Python, Rust, React, Ubuntu, Android, iOS, Firefox, PostgreSQL, Kubernetes, Blender, PyTorch]
  lately: [today, this week, this month, yesterday, this morning, last night, this year]
  fresh: [latest, newest, most recent, current]
  subject: ["<company>", "<company>", "<country>", "<town>", "<person>", "<topic>", "<team>", "<business>"]
  event: [election, strike, merger, trial, flood, summit, product launch, recall, budget, festival, outage]
  site: ["https://www.<invented>.(com|org|net)/(news|live|story|updates)/<digit><digit><digit><digit>"]
  headline: ["<subject> <event>: (what we know|live updates|the latest|key points)", "<subject> (news|update|report)"]
  finding:
    - "<company> (rose|fell|gained|lost) <digit>.<digit>% on <weekday> after (its results|the announcement|a downgrade)."
    - "<person> was (named|elected|appointed) (chief executive|chair|head coach|mayor) on <month> <ordinal_day>."
    - "<town> (beat|lost to|edged past) <town> on <weekday>, with <person> scoring (twice|late|the winner)."
    - "Version <digit>.<digit>.<digit> was released on <month> <ordinal_day>, with (security fixes|a new interface)."
    - "The <event> in <town> (ended|began|was postponed) on <weekday>, (officials|organisers|reports) said."
    - "The price (stood at|reached|slipped to) $<digit><digit><digit>.<digit><digit> on <weekday>."
    - "<country> (announced|approved|suspended) new (visa rules|tariffs|subsidies) that take effect in <month>."
tools:
  web_search:
    requests:
      - "[can you|could you|please] (search for|look up|google|find|check) {query}"
      - "[can you|please] search (the web|online|the internet) [for {query}]"
      - "[can you|please] (do|run) a [quick|web] search [(for|on) {query}]"
      - "(look|check) online [for {query}]"
      - "I (need|want) you to (look something up|search for something) [about {query}]"
      - "I (need|want|am looking for) (info|information|an update|details) on {query}"
      - "(what do you have|what can you find|is there anything) on {query}"
      - "(catch me up|fill me in|update me|bring me up to date) on {query}"
      - "(tell me|I'm curious|I'd like to know) about {query}"
      - "(see|find out) what (the web says|people are saying|is being reported) about {query}"
      - "{query}"
      - "{query}, (look it up|can you check|search for it)"
      - "(search|google|web search): {query}"
    parameters:
      query:
        values:
          - say: "<fresh> <subject> news"
            weight: 8
            requests: ["(what's|what is|give me|have you seen) the {}"]
          - say: "<subject> news <lately>"
            weight: 6
            requests: ["(is there|has there been) any {}"]
          - say: "<subject> <event> (latest|update|<lately>)"
            weight: 6
          - say: "<priced> price (today|now|this week)"
            weight: 3
            requests: ["(what's|how high is|do you know) the {}"]
          - say: "<fresh> <software> (version|release)"
            weight: 3
            requests: ["(what's|which is|when was) the {}"]
          - say: "<product> (deals|prices|reviews) (this week|this month|this year)"
            weight: 3
          - say: "<company> (stock|share price|earnings|layoffs) <lately>"
            weight: 6
            requests: ["what (happened with|is going on with|is the story with) {}", "(any word|any news) on {}"]
          - say: "<team> (score|result) (today|yesterday|last night)"
            weight: 4
            requests: ["(what was|do you know) the {}"]
          - say: "current (president|prime minister|leader|population|inflation rate) of <country>"
            weight: 5
            requests: ["(tell me|do you know|remind me of) the {}"]
          - say: "current (CEO|owner|chairman) of <company>"
            weight: 4
            requests: ["(who is|who's) the {}"]
          - say: "(weather|traffic|events|air quality) in <town> (today|tonight|this weekend|right now)"
            weight: 5
            requests: ["(what about|what do you know about|tell me about) the {}"]
          - {say: "Arsenal match result yesterday", requests: ["who won the Arsenal match yesterday"]}
          - {say: "Yankees score last night", requests: ["did the Yankees win last night"]}
          - {say: "Formula 1 championship standings", requests: ["who is leading the Formula 1 championship"]}
          - {say: "latest Champions League final winner", requests: ["who won the latest Champions League final"]}
          - {say: "current men's tennis world number one", requests: ["who is the world number one in men's tennis now"]}
          - {say: "Real Madrid next game", requests: ["when is the next Real Madrid game"]}
          - {say: "Best Picture Oscars this year", requests: ["who took Best Picture at this year's Oscars"]}
          - {say: "Billboard number one this week", requests: ["what's number one on the Billboard chart this week"]}
          - {say: "new films this weekend", requests: ["what new films are out this weekend"]}
          - {say: "Taylor Swift tour this year", requests: ["is Taylor Swift touring this year"]}
          - {say: "The Bear next season release date", requests: ["when does the next season of The Bear come out"]}
          - {say: "most recent Nobel Peace Prize winner", requests: ["who won the most recent Nobel Peace Prize"]}
          - {say: "current UK prime minister", requests: ["who is the UK prime minister at the moment"]}
          - {say: "current Intel CEO", requests: ["who runs Intel these days"]}
          - {say: "latest election polls", requests: ["what are the polls saying about the election"]}
          - {say: "UN Security Council decision this week", requests: ["what did the UN Security Council decide this week"]}
          - {say: "silver price per ounce today", requests: ["how much is an ounce of silver today"]}
          - {say: "dollar won exchange rate today", requests: ["what's the dollar worth in won right now"]}
          - {say: "Nasdaq close today", requests: ["how did the Nasdaq close"]}
          - {say: "Nvidia stock news today", requests: ["why is Nvidia stock moving today"]}
          - {say: "current US inflation rate", requests: ["what's the inflation rate in the US now"]}
          - {say: "Germany petrol price this week", requests: ["how much does petrol cost in Germany this week"]}
          - {say: "current Bank of Korea base rate", requests: ["what is the Bank of Korea's base rate now"]}
          - {say: "richest person in the world now", requests: ["who is the richest person in the world right now"]}
          - {say: "newest Samsung Galaxy phone", requests: ["what's the newest Samsung Galaxy phone"]}
          - {say: "current Node.js LTS version", requests: ["which version of Node.js is the current LTS"]}
          - {say: "GitHub outage now", requests: ["is GitHub down"]}
          - {say: "latest Apple event announcements", requests: ["what did Apple announce at its last event"]}
          - {say: "new Zelda release date", requests: ["has the new Zelda been released yet"]}
          - {say: "current Netflix subscription price", requests: ["how much does a Netflix subscription cost now"]}
          - {say: "next SpaceX launch date", requests: ["when is the next SpaceX launch"]}
          - {say: "current space station crew", requests: ["who is on the space station right now"]}
          - {say: "Webb telescope latest discoveries", requests: ["what has the Webb telescope found lately"]}
          - {say: "Japan earthquakes today", requests: ["were there any earthquakes in Japan today"]}
          - {say: "hurricane path latest", requests: ["where is the hurricane heading"]}
          - {say: "Canada wildfires latest", requests: ["are the wildfires in Canada still burning"]}
          - {say: "London Tube status today", requests: ["is the Tube running normally today"]}
          - {say: "Heathrow flight delays today", requests: ["are flights out of Heathrow delayed"]}
          - {say: "current Vietnam visa requirements", requests: ["do I still need a visa for Vietnam"]}
          - {say: "flu season latest figures", requests: ["how bad is the flu this season"]}
          - {say: "top news today", requests: ["what's in the news today"]}
          - {say: "trending news this morning", requests: ["what's trending this morning"]}
          - {say: "current California minimum wage", requests: ["what's the minimum wage in California now"]}
          - {say: "current marathon world record", requests: ["who holds the marathon world record these days"]}
        phrases: ["for {}", "about {}", "on {}"]
        statements: ["(search|look) for {}", "it's about {}", "(try|look up) {}", "I want to know about {}"]
        questions: ["What should I search for?", "What would you like me to look up?"]
    near_misses:
      - {requests: ["[<wondering>] who won the 1966 World Cup"], replies: ["England won it, beating West Germany 4-2 in the final."]}
      - {requests: ["[<wondering>] how many players are on a (football|soccer) team"], replies: ["Eleven, including the goalkeeper."]}
      - {requests: ["[<wondering>] how long is a marathon"], replies: ["A marathon is 42.195 kilometres, or about 26.2 miles."]}
      - {requests: ["[<wondering>] how many points is a touchdown worth"], replies: ["A touchdown is worth six points."]}
      - {requests: ["[<wondering>] who was the first (president of the United States|US president)"], replies: ["George Washington."]}
      - {requests: ["[<wondering>] when did (World War II|the Second World War) end"], replies: ["It ended in 1945."]}
      - {requests: ["[<wondering>] when did the Berlin Wall (fall|come down)"], replies: ["On 9 November 1989."]}
      - {requests: ["[<wondering>] who was the first person (on|to walk on) the Moon"], replies: ["Neil Armstrong, in July 1969."]}
      - {requests: ["[<wondering>] who (founded|started) Microsoft"], replies: ["Bill Gates and Paul Allen, in 1975."]}
      - {requests: ["[<wondering>] when did the first iPhone come out"], replies: ["It went on sale in June 2007."]}
      - {requests: ["[<wondering>] who created (Python|the Python language)"], replies: ["Guido van Rossum, who first released it in 1991."]}
      - {requests: ["[<wondering>] what does HTML stand for"], replies: ["HyperText Markup Language."]}
      - {requests: ["[<wondering>] what is inflation"], replies: ["Inflation is a general rise in prices, so that money buys less over time."]}
      - {requests: ["[<wondering>] what is a (stock|share)"], replies: ["It is a unit of ownership in a company."]}
      - {requests: ["[<wondering>] what's the chemical symbol for gold"], replies: ["The symbol for gold is Au."]}
      - {requests: ["[<wondering>] what (currency|money) is used in Japan"], replies: ["Japan uses the yen."]}
      - {requests: ["[<wondering>] what is the capital of (Korea|South Korea)"], replies: ["Seoul."]}
      - {requests: ["[<wondering>] what is the capital of Canada"], replies: ["Ottawa."]}
      - {requests: ["[<wondering>] (what's|which is) the (highest|tallest) mountain on Earth"], replies: ["Mount Everest, at about 8,849 metres."]}
      - {requests: ["[<wondering>] (what's|which is) the (largest|biggest) planet"], replies: ["Jupiter is the largest planet in the solar system."]}
      - {requests: ["[<wondering>] how fast does light travel"], replies: ["About 299,792 kilometres a second in a vacuum."]}
      - {requests: ["[<wondering>] (at what temperature|when) does water boil"], replies: ["At 100 °C, or 212 °F, at sea level."]}
      - {requests: ["[<wondering>] what causes earthquakes"], replies: ["Most happen when stress along a fault is released and the rock slips suddenly."]}
      - {requests: ["[<wondering>] how many bones (does an adult have|are in the human body)"], replies: ["An adult has 206 bones."]}
      - {requests: ["[<wondering>] who wrote (Hamlet|Macbeth|Romeo and Juliet)"], replies: ["William Shakespeare."]}
      - {requests: ["[<wondering>] who wrote Pride and Prejudice"], replies: ["Jane Austen, who published it in 1813."]}
      - {requests: ["[<wondering>] who painted the Mona Lisa"], replies: ["Leonardo da Vinci."]}
      - {requests: ["[<wondering>] who directed (Jaws|Jurassic Park|E.T.)"], replies: ["Steven Spielberg."]}
      - {requests: ["[<wondering>] who created (Hangul|the Korean alphabet)"], replies: ["King Sejong the Great, in 1443."]}
      - {requests: ["[<wondering>] what is the square root of 144"], replies: ["It is 12."]}
      - {requests: ["[<wondering>] how many days are [there] in a leap year"], replies: ["A leap year has 366 days."]}
      - {requests: ["[<wondering>] what is an electric current"], replies: ["It is a flow of electric charge, measured in amperes."]}
      - {requests: ["[<wondering>] what does \"breaking news\" mean"], replies: ["It means news of an event that is still unfolding."]}
      - {requests: ["[<wondering>] how do you say (thank you|thanks) in French"], replies: ["You say \"merci\"."]}
      - requests:
          - "(clear|delete) my (search|browser) history"
          - "(bookmark|print|download) this page"
          - "(order|buy) me a <product>"
          - "(post|tweet) this for me: <text>"
          - "search my (email|files|photos) for <topic>"
          - "(subscribe me to|cancel) the <company> newsletter"
        replies: ["<declined>"]
      - requests:
          - "how (do search engines|does the internet|does a blockchain|does GPS) work"
          - "how (is the president elected|does a bill become law) in the United States"
          - "explain (the offside rule|how tennis is scored|what an innings is)"
          - "why do (prices rise|exchange rates change|stock markets crash)"
          - "what's the difference between (a stock and a bond|a virus and a bacterium|HTTP and HTTPS)"
          - "what is <software> (used for|known for)"
          - "what is <country> (known|famous) for"
          - "give me some tips on <topic>"
          - "how do I (boil an egg|tie a tie|reverse a list in Python|write a cover letter)"
          - "write a (short poem|limerick|haiku) about (the news|<topic>)"
          - "how do (hurricanes form|wildfires spread|rockets reach orbit|vaccines work)"
          - "(summarise|what caused) (the French Revolution|the Great Depression|the First World War)"
    results:
      - returns:
          results:
            - {title: "<headline>", snippet: "<finding>", link: "<site>"}
            - {title: "<headline>", snippet: "<finding>", link: "<site>"}
            - {title: "<headline>", snippet: "<finding>", link: "<site>"}
        answers: ["{snippet} Source: {link}"]
      - returns:
          results:
            - {title: "<headline>", snippet: "<finding> <finding>", link: "<site>"}
        answers: ["{snippet} Source: {link}"]
