# Wording for serve/clock.py. Model-written.
language: en
lists:
  hh_mm: ["(0<digit>|1<digit>|2(0|1|2|3)):(0|1|2|3|4|5)<digit>"]
  iso_day: ["20(2|3)<digit>-(0(1|2|3|4|5|6|7|8|9)|1(0|1|2))-(1<digit>|2(0|1|2|3|4|5|6|7|8))"]
tools:
  get_time:
    lists:
      now: [now, right now, at the moment, currently, at this moment, just now]
      tell: [tell me, give me, show me, get me, check, look up, find out]
      contact: [call, ring, text, message, ping, video call]
      someone: ["my <relative>", "<first_name>", "(a|my) (client|colleague|supplier)", "(our|the) team", head office]
      iana_name: [Asia/Seoul, Asia/Tokyo, Asia/Shanghai, Asia/Kolkata, Asia/Singapore,
        Asia/Hong_Kong, Asia/Taipei, Asia/Bangkok, Asia/Ho_Chi_Minh, Asia/Manila, Asia/Jakarta,
        Asia/Kuala_Lumpur, Asia/Dubai, Asia/Riyadh, Asia/Karachi, Asia/Dhaka, Asia/Kathmandu,
        Asia/Tehran, Asia/Jerusalem, Europe/London, Europe/Dublin, Europe/Paris, Europe/Berlin,
        Europe/Madrid, Europe/Rome, Europe/Lisbon, Europe/Amsterdam, Europe/Zurich,
        Europe/Stockholm, Europe/Oslo, Europe/Warsaw, Europe/Athens, Europe/Istanbul, Europe/Kyiv,
        Europe/Moscow, America/New_York, America/Chicago, America/Denver, America/Phoenix,
        America/Los_Angeles, America/Anchorage, Pacific/Honolulu, America/Toronto,
        America/Vancouver, America/Mexico_City, America/Sao_Paulo, America/Argentina/Buenos_Aires,
        America/Bogota, America/Lima, America/Santiago, Africa/Cairo, Africa/Lagos,
        Africa/Nairobi, Africa/Johannesburg, Africa/Casablanca, Australia/Sydney,
        Australia/Melbourne, Pacific/Auckland, Europe/Vienna, Europe/Brussels, Europe/Bucharest,
        Europe/Zagreb, Europe/Vilnius, Asia/Beirut, Asia/Tbilisi, Asia/Colombo, Asia/Ulaanbaatar,
        Africa/Accra, Africa/Addis_Ababa, America/Havana, America/Detroit, America/Montevideo,
        Australia/Perth, Pacific/Fiji, Indian/Maldives]
    requests:
      - "what time is it [<now>] [in {timezone}]"
      - "what time is it [in {timezone}] [<now>]"
      - "(what's|what is|whats) the [current|local|exact] time [in {timezone}] [<now>]"
      - "[can you|could you|please] <tell> the [current|local|exact] time [in {timezone}]"
      - "[can you|could you] tell me what time it is [in {timezone}] [<now>]"
      - "do you (know|happen to know) what time it is [over in {timezone}]"
      - "(do you have|have you got|got) the time [in {timezone}]"
      - "I (need|want|would like) [to know] the [current] time [in {timezone}]"
      - "I (wonder|was wondering|have no idea) what time it is [in {timezone}]"
      - "any idea what (time|hour) it is [in {timezone}]"
      - "how (late|early) is it [in {timezone}] [<now>]"
      - "what does the clock (say|show|read) [in {timezone}]"
      - "(time|current time|local time|time now|time check) [in {timezone}]"
      - "what (day|date|day of the week) is it [today] [in {timezone}]"
      - "(what's|what is) (today's date|the date|the date today|the date and time) [in {timezone}]"
      - "[can you] <tell> (today's date|the date and time|the day and time) [in {timezone}]"
      - "is it (still|already) (morning|afternoon|evening|night|<weekday>) [in {timezone}]"
      - "is it (past|before|after|nearly) (noon|midnight|lunchtime|<clock>) [in {timezone}] [yet]"
      - "is it (day or night|morning or evening|am or pm|today or tomorrow) [in {timezone}] [<now>]"
      - "(my watch stopped|I've lost track of time|my phone died|I just woke up), what time is it [in {timezone}]"
      - "{timezone} (time|time now|local time|current time|clock|date and time)"
      - "{timezone}, what time is it [there] [<now>]"
      - "(in|over in|for) {timezone}, what (time|day) is it [<now>]"
      - "(time|clock|now) {timezone}"
      - "(what's|what is) the time (for|over in|out in|back in) {timezone}"
      - "what time (do they have|have they got|would it be) in {timezone} [<now>]"
      - "is it too (late|early) to <contact> <someone> in {timezone}"
      - "I (want|need|have) to <contact> <someone> in {timezone}, what time is it (there|for them|over there)"
      - "<someone> is in {timezone}. (what time is it there|how late is it for them|what's their local time)"
      - "before I <contact> <someone> in {timezone}, <tell> the time there"
      - "(would|will) (people|anyone|<someone>) in {timezone} be (awake|asleep|up|at work) <now>"
      - "I (just landed|have arrived|am staying) in {timezone} and (need to set my watch|don't know the local time)"
      - "has the (day|weekend|work day) (started|ended) in {timezone} [yet]"
      - "what should I set my (watch|clock) to for {timezone}"
      - "[can you] <tell> the time in the {timezone} (zone|time zone|timezone)"
    parameters:
      timezone:
        chance: 0.9
        values:
          - {say: "<iana_name>", weight: 10}
          - {value: Asia/Seoul, say: "(Seoul|Korea|South Korea|Busan|Incheon|KST|Korean time|Korea Standard Time)", weight: 3}
          - {value: Asia/Tokyo, say: "(Tokyo|Tokyo|Japan|Osaka|Kyoto|JST|Japan Standard Time)", weight: 3}
          - {value: Asia/Shanghai, say: "(Shanghai|Beijing|China|Shenzhen|Guangzhou|China Standard Time|Beijing time)", weight: 3}
          - {value: Asia/Kolkata, say: "(India|Delhi|New Delhi|Mumbai|Bangalore|Kolkata|Chennai|India Standard Time|Indian time)", weight: 4}
          - {value: Asia/Singapore, say: "(Singapore|SGT)"}
          - {value: Asia/Hong_Kong, say: "(Hong Kong|HK|HKT)"}
          - {value: Asia/Taipei, say: "(Taipei|Taiwan)"}
          - {value: Asia/Bangkok, say: "(Bangkok|Thailand|Phuket)"}
          - {value: Asia/Ho_Chi_Minh, say: "(Ho Chi Minh City|Saigon|Vietnam)"}
          - {value: Asia/Manila, say: "(Manila|the Philippines|Cebu)"}
          - {value: Asia/Jakarta, say: "Jakarta"}
          - {value: Asia/Kuala_Lumpur, say: "(Kuala Lumpur|Malaysia)"}
          - {value: Asia/Dubai, say: "(Dubai|Abu Dhabi|the UAE)", weight: 2}
          - {value: Asia/Riyadh, say: "(Riyadh|Saudi Arabia|Jeddah)"}
          - {value: Asia/Karachi, say: "(Karachi|Pakistan|Lahore|Islamabad)"}
          - {value: Asia/Dhaka, say: "(Dhaka|Bangladesh)"}
          - {value: Asia/Kathmandu, say: "(Kathmandu|Nepal)"}
          - {value: Asia/Tehran, say: "(Tehran|Iran)"}
          - {value: Asia/Jerusalem, say: "(Jerusalem|Tel Aviv)"}
          - {value: Europe/London, say: "(London|London|the UK|England|Britain|Manchester|Edinburgh|Scotland|UK time|British time)", weight: 4}
          - {value: Europe/Dublin, say: "(Dublin|Ireland|Cork)"}
          - {value: Europe/Paris, say: "(Paris|Paris|France|Lyon|CET|Central European Time)", weight: 3}
          - {value: Europe/Berlin, say: "(Berlin|Germany|Munich|Frankfurt|Hamburg)", weight: 3}
          - {value: Europe/Madrid, say: "(Madrid|Spain|Barcelona)", weight: 2}
          - {value: Europe/Rome, say: "(Rome|Italy|Milan|Venice)", weight: 2}
          - {value: Europe/Lisbon, say: "(Lisbon|Portugal|Porto)"}
          - {value: Europe/Amsterdam, say: "(Amsterdam|the Netherlands|Rotterdam)"}
          - {value: Europe/Zurich, say: "(Zurich|Switzerland|Geneva)"}
          - {value: Europe/Stockholm, say: "(Stockholm|Sweden)"}
          - {value: Europe/Oslo, say: "(Oslo|Norway)"}
          - {value: Europe/Warsaw, say: "(Warsaw|Poland|Krakow)"}
          - {value: Europe/Athens, say: "(Athens|Greece)"}
          - {value: Europe/Istanbul, say: "(Istanbul|Turkey|Ankara)"}
          - {value: Europe/Kyiv, say: "(Kyiv|Ukraine)"}
          - {value: Europe/Moscow, say: "(Moscow|St Petersburg|MSK)"}
          - {value: America/New_York, say: "(New York|New York|NYC|New York City|Boston|Miami|Atlanta|Washington DC|Philadelphia|Eastern Time|EST|EDT|ET|US Eastern)", weight: 5}
          - {value: America/Chicago, say: "(Chicago|Chicago|Dallas|Houston|Austin|New Orleans|Minneapolis|Central Time|US Central|CDT)", weight: 3}
          - {value: America/Denver, say: "(Denver|Colorado|Salt Lake City|Mountain Time|MDT)", weight: 2}
          - {value: America/Phoenix, say: "(Phoenix|Arizona)"}
          - {value: America/Los_Angeles, say: "(Los Angeles|LA|San Francisco|SF|California|Seattle|San Diego|Las Vegas|Pacific Time|PST|PDT|PT)", weight: 5}
          - {value: America/Anchorage, say: "(Anchorage|Alaska)"}
          - {value: Pacific/Honolulu, say: "(Honolulu|Hawaii|Maui)"}
          - {value: America/Toronto, say: "(Toronto|Montreal|Ottawa)", weight: 2}
          - {value: America/Vancouver, say: "Vancouver"}
          - {value: America/Mexico_City, say: "(Mexico City|Guadalajara)"}
          - {value: America/Sao_Paulo, say: "(Sao Paulo|São Paulo|Rio|Rio de Janeiro)", weight: 2}
          - {value: America/Argentina/Buenos_Aires, say: "(Buenos Aires|Argentina)"}
          - {value: America/Bogota, say: "(Bogota|Colombia|Medellin)"}
          - {value: America/Lima, say: "(Lima|Peru)"}
          - {value: America/Santiago, say: "(Santiago|Chile)"}
          - {value: Africa/Cairo, say: "(Cairo|Egypt)"}
          - {value: Africa/Lagos, say: "(Lagos|Nigeria|Abuja)"}
          - {value: Africa/Nairobi, say: "(Nairobi|Kenya)"}
          - {value: Africa/Johannesburg, say: "(Johannesburg|Cape Town|South Africa)", weight: 2}
          - {value: Africa/Casablanca, say: "(Casablanca|Morocco|Marrakesh)"}
          - {value: Australia/Sydney, say: "(Sydney|Sydney|Canberra)", weight: 2}
          - {value: Australia/Melbourne, say: "Melbourne"}
          - {value: Pacific/Auckland, say: "(Auckland|New Zealand|Wellington)", weight: 2}
          - {value: UTC, say: "(UTC|UTC|GMT|Zulu time|Coordinated Universal Time)", weight: 3}
          - {value: Europe/Vienna, say: "Vienna", weight: 0.5}
          - {value: Europe/Prague, say: "Prague", weight: 0.5}
          - {value: Europe/Budapest, say: "Budapest", weight: 0.5}
          - {value: Europe/Brussels, say: "Brussels", weight: 0.5}
          - {value: Europe/Copenhagen, say: "Copenhagen", weight: 0.5}
          - {value: Europe/Helsinki, say: "Helsinki", weight: 0.5}
          - {value: Europe/Bucharest, say: "Bucharest", weight: 0.5}
          - {value: Europe/Sofia, say: "Sofia", weight: 0.5}
          - {value: Europe/Belgrade, say: "Belgrade", weight: 0.5}
          - {value: Europe/Zagreb, say: "Zagreb", weight: 0.5}
          - {value: Europe/Riga, say: "Riga", weight: 0.5}
          - {value: Europe/Tallinn, say: "Tallinn", weight: 0.5}
          - {value: Europe/Vilnius, say: "Vilnius", weight: 0.5}
          - {value: Europe/Malta, say: "Malta", weight: 0.5}
          - {value: Asia/Baghdad, say: "Baghdad", weight: 0.5}
          - {value: Asia/Beirut, say: "Beirut", weight: 0.5}
          - {value: Asia/Amman, say: "Amman", weight: 0.5}
          - {value: Asia/Baku, say: "Baku", weight: 0.5}
          - {value: Asia/Tbilisi, say: "Tbilisi", weight: 0.5}
          - {value: Asia/Tashkent, say: "Tashkent", weight: 0.5}
          - {value: Asia/Almaty, say: "Almaty", weight: 0.5}
          - {value: Asia/Colombo, say: "Colombo", weight: 0.5}
          - {value: Asia/Yangon, say: "Yangon", weight: 0.5}
          - {value: Asia/Phnom_Penh, say: "Phnom Penh", weight: 0.5}
          - {value: Asia/Ulaanbaatar, say: "Ulaanbaatar", weight: 0.5}
          - {value: Asia/Qatar, say: "Qatar", weight: 0.5}
          - {value: Asia/Kabul, say: "Kabul", weight: 0.5}
          - {value: Africa/Accra, say: "Accra", weight: 0.5}
          - {value: Africa/Algiers, say: "Algiers", weight: 0.5}
          - {value: Africa/Tunis, say: "Tunis", weight: 0.5}
          - {value: Africa/Addis_Ababa, say: "Addis Ababa", weight: 0.5}
          - {value: Africa/Dakar, say: "Dakar", weight: 0.5}
          - {value: Africa/Kampala, say: "Kampala", weight: 0.5}
          - {value: America/Havana, say: "Havana", weight: 0.5}
          - {value: America/Caracas, say: "Caracas", weight: 0.5}
          - {value: America/Panama, say: "Panama", weight: 0.5}
          - {value: America/Detroit, say: "Detroit", weight: 0.5}
          - {value: America/Halifax, say: "Halifax", weight: 0.5}
          - {value: America/Winnipeg, say: "Winnipeg", weight: 0.5}
          - {value: America/Montevideo, say: "Montevideo", weight: 0.5}
          - {value: America/Costa_Rica, say: "Costa Rica", weight: 0.5}
          - {value: America/Jamaica, say: "Jamaica", weight: 0.5}
          - {value: Australia/Perth, say: "Perth", weight: 0.5}
          - {value: Australia/Brisbane, say: "Brisbane", weight: 0.5}
          - {value: Australia/Adelaide, say: "Adelaide", weight: 0.5}
          - {value: Pacific/Fiji, say: "Fiji", weight: 0.5}
          - {value: Pacific/Guam, say: "Guam", weight: 0.5}
          - {value: Atlantic/Reykjavik, say: "Reykjavik", weight: 0.5}
          - {value: Indian/Maldives, say: "Maldives", weight: 0.5}
        phrases: ["in {}", "in {}", "for {}", "over in {}", ", I mean in {}", "if you're in {}"]
        statements: ["(in|for) {}", "I (mean|meant) [in] {}", "the (zone|time zone) is {}", "(try|use|check) {}",
          "(what|how) about {}", "and in {}"]
        omitted: [here, where I am, for me, in my time zone, locally, on this computer]
    near_misses:
      - requests:
          - "(set|create) an alarm for <clock>"
          - "(start|set) a timer for <span>"
          - "wake me [up] at <clock>"
          - "remind me to <contact> <someone> at <clock>"
          - "(change|switch) my (laptop|phone|calendar)'s time zone"
          - "(book|schedule|move) a meeting with <someone> (at|for) <clock>"
          - "what time does <business> (open|close)"
          - "what time is (my flight|the next train|the last bus) to <town>"
          - "(what time|when) is (sunset|sunrise|high tide) in <town>"
          - "what's the (weather|temperature|traffic like) in <town> [<now>]"
          - "how long is the (flight|drive) to <town>"
          - "start a stopwatch"
        replies: ["<declined>"]
      - requests:
          - "why do we have time zones"
          - "what does (UTC|GMT|AM|PM) stand for"
          - "(who|which country) invented (the clock|daylight saving time|the sundial)"
          - "how many (minutes|seconds) are there in (an hour|a day)"
          - "what is the international date line"
          - "(any tips for|how do I get over) jet lag"
          - "how does an atomic clock work"
          - "why does time seem to go faster as we get older"
          - "what is a leap (year|second)"
    results:
      - returns: {timezone: local, time: "<hh_mm>", weekday: "<weekday>", date: "<iso_day>"}
        answers: ["It is {time} on {weekday}, {date} \\({timezone}\\)."]
