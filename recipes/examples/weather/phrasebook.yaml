# Wording for serve/weather.py. Model-written.
# A request with no day is about now, unless it asks for a forecast or looks ahead.
language: en
lists:
  now: [now, right now, at the moment, currently, at present, as we speak]
  tell: [tell me, give me, show me, get me, check, look up, find out, pull up]
  gear: [an umbrella, a coat, a jacket, a raincoat, sunscreen, gloves, a scarf, boots, a sweater]
  outing: [a picnic, a hike, a run, a bike ride, a barbecue, a walk, sightseeing, golf, a swim]
  feel: [hot, cold, warm, chilly, windy, humid, sunny, cloudy, foggy, wet, dry, freezing, nice]
  sky: [clear, partly cloudy, overcast, fog, drizzle, rain, heavy rain, showers, snow, thunderstorms]
  big_city: [Seoul, Busan, Tokyo, Osaka, Beijing, Hong Kong, Singapore, Bangkok, Ho Chi Minh City,
    Mumbai, New Delhi, Dubai, Istanbul, Cairo, Nairobi, Cape Town, Lagos, London, Paris, Berlin, Madrid,
    Rome, Lisbon, Amsterdam, Oslo, Reykjavik, Zürich, Kraków, Nice, Bath, Reading, The Hague, New York,
    San Francisco, Los Angeles, Chicago, Salt Lake City, St. Louis, Toronto, Mexico City, São Paulo,
    Rio de Janeiro, Buenos Aires, Sydney, Auckland, Stoke-on-Trent, "Paris, Texas", "Portland, Maine",
    "Perth, Scotland", "Cambridge, Massachusetts", "Santiago, Chile", "Valencia, Spain"]
tools:
  get_weather:
    requests:
      - "(what's|what is|whats|how's|how is) the weather [in {city}] [<now>]"
      - "(what's|what is) the weather (like|doing) [in {city}] [<now>]"
      - "(what's|what is) it like (outside|out|outdoors) [in {city}] [<now>]"
      - "[can you|could you|please] <tell> the [current] (weather|conditions|temperature) [in {city}]"
      - "[can you] <tell> the (current|latest|live) (weather|temperature) [for {city}] [in {unit}]"
      - "(what's|what is) the [current] (temperature|temp) [in {city}] [<now>] [in {unit}]"
      - "(what's|what is) the [current] (humidity|wind speed|wind like) [in {city}] [<now>]"
      - "how (hot|cold|warm|windy|humid|chilly) is it [outside] [in {city}] [<now>]"
      - "how many degrees [{unit}] is it [outside] [in {city}]"
      - "is it (raining|snowing|pouring|drizzling|stormy) [in {city}] [<now>]"
      - "is it [still] <feel> [outside|out] [in {city}] [<now>]"
      - "has it (stopped|started) (raining|snowing) [in {city}] [yet]"
      - "is the sun (out|shining) [in {city}]"
      - "do I need <gear> [in {city}] <now>"
      - "I'm (about to go out|heading out|leaving the house) [in {city}], (do I need|should I take) <gear>"
      - "is it (okay|good|nice enough) [in {city}] for <outing> <now>"
      - "I (want|need|would like) to know (what the weather is like|how <feel> it is) [in {city}]"
      - "(any idea|do you know) (what the weather's like|if it's raining|how <feel> it is) [in {city}]"
      - "(weather|current weather|temperature|weather now|weather report) [in {city}]"
      - "(weather|temp|temperature|conditions) {city} [{unit}]"
      - "{city} (weather|weather now|temperature|temp|current conditions) [in {unit}]"
      - "{city}, (how's the weather|what's it like|is it raining) [there] [<now>]"
      - "(in|over in) {city}, (how <feel> is it|what's the weather doing) [<now>]"
      - "my <relative> (lives|is) in {city}, (what's the weather like|is it <feel>) there [<now>]"
      - "I (just landed|have just arrived|am) in {city}. (what should I wear|how <feel> is it out there)"
      - "what (kind|sort) of weather (are they having|is there) in {city} [<now>]"
      - "is {city} <feel> <now>"
      - "in {unit}, how (hot|cold|warm) is it [in {city}]"
    parameters:
      city: &city
        values: [{say: "<town>", weight: 3}, {say: "<big_city>", weight: 2}]
        phrases: ["in {}", "in {}", "for {}", "over in {}", "around {}", "here in {}"]
        statements: ["(in|for) {}", "I'm in {}", "I live in {}", "the (city|town) is {}", "it's {}",
          "(try|check) {}", "I (mean|meant) {}"]
        questions: ["Which city?", "For which city?", "Which city do you mean?", "Where should I check?"]
        omitted: [here, near me, where I am, in my area, at home, in town]
        references: [that city, the same city, the same place, that town]
      unit: &unit
        chance: 0.2
        values:
          - {value: fahrenheit, say: "(Fahrenheit|fahrenheit|fahrenheit|F|°F)", weight: 2}
          - {value: celsius, say: "(Celsius|celsius|centigrade|C|°C)"}
        phrases: ["in {}", "in degrees {}", "using {}", ", {} please", ", and use {}"]
        statements: ["(use|I prefer|I want|make it) {}", "I only understand {}", "give it to me in {}"]
    near_misses:
      - requests:
          - "(what's|how bad is) the (air quality|pollen count|smog|traffic) in <town>"
          - "(alert|notify|text) me (when|if) it (rains|snows|freezes) [in <town>]"
          - "(set|turn) the (thermostat|heating|air conditioning) (to|up to) (18|20|22|68|72) degrees"
          - "(order|buy) me <gear>"
          - "show me the (rain radar|satellite map|webcam) for <town>"
          - "what time is it in <town>"
          - "when is high tide in <town>"
          - "was there an earthquake (in|near) <town>"
        replies: ["<declined>"]
      - requests:
          - "why is the sky blue"
          - "how (do clouds|does fog|do hurricanes|does hail|do rainbows) form"
          - "what causes (thunder|wind|the seasons|frost)"
          - "what does (humidity|dew point|wind chill|a cold front) mean"
          - "what's the difference between (weather and climate|sleet and hail|Celsius and Fahrenheit)"
          - "write a (haiku|short poem) about (rain|snow|a storm)"
          - "I (love|hate) (rainy days|the cold|hot summers)"
          - "I'm feeling a bit under the weather"
    results:
      - returns: {city: "<town>", conditions: "<sky>", temperature: 27.4, unit: celsius, wind_kmh: 18.6, humidity_percent: 88}
        answers: &current_answers
          - "In {city} it is {temperature} degrees {unit}: {conditions}, with wind at {wind_kmh} km/h and {humidity_percent}% humidity."
      - returns: {city: "<town>", conditions: "<sky>", temperature: 9.3, unit: celsius, wind_kmh: 7.2, humidity_percent: 64}
        answers: *current_answers
      - returns: {city: "<town>", conditions: "<sky>", temperature: -6.8, unit: celsius, wind_kmh: 41.5, humidity_percent: 97}
        answers: *current_answers
  get_forecast:
    requests:
      - "(what's|what is|whats|how's) the weather [like] [in {city}] {day}"
      - "(what's|what is|how's) the weather [like] {day} [in {city}]"
      - "what will the weather be [like] [in {city}] [{day}]"
      - "what's the weather going to (be|be like|do) [{day}] [in {city}]"
      - "(what's|what is|how's) the [weather] (forecast|outlook) [for {city}] [{day}]"
      - "[can you|could you|please] <tell> the [weather] forecast [for {city}] [{day}] [in {unit}]"
      - "[can you] <tell> the (weather|temperature) [in {city}] {day}"
      - "(will it|is it going to|is it supposed to|is it likely to) (rain|snow|storm|freeze) [in {city}] [{day}]"
      - "(will it|is it going to) (be|stay|get) <feel> [{day}] [in {city}]"
      - "how (hot|cold|warm|wet) (will it|is it going to) (be|get) [in {city}] [{day}] [in {unit}]"
      - "(what's|what is) the (chance|risk|likelihood) of (rain|showers|snow) [in {city}] [{day}]"
      - "what (will be|are) the (high and low|highs and lows|top temperatures) [in {city}] [{day}]"
      - "is (rain|snow|a storm|sunshine) (expected|forecast|on the way) [in {city}] [{day}]"
      - "(will I need|should I pack) <gear> [in {city}] [{day}]"
      - "(do I need|should I take|should I bring) <gear> {day} [in {city}]"
      - "what (weather|temperatures) (should|can) I expect [in {city}] [{day}]"
      - "(forecast|weather forecast) [for {city}] [{day}]"
      - "(weather|forecast|rain) {city} {day}"
      - "(what's|<tell>) the (weather|forecast) (for|on) {day} [in {city}]"
      - "(will it rain|will it be <feel>|what's the weather) [in {city}] (on|for) {day}"
      - "{city} (forecast|weather forecast|outlook) [{day}]"
      - "{city} (weather|temperature) {day} [in {unit}]"
      - "{day}, (what's the weather|will it rain|how <feel> will it be) [in {city}]"
      - "I'm (flying|driving|going|travelling) to {city} {day}, (what should I pack|what will the weather be|will it be <feel>)"
      - "we're planning <outing> [in {city}] {day}. (will it stay dry|will the weather hold|how does the weather look)"
      - "will the weather be (good|okay|nice enough) for <outing> [in {city}] [{day}]"
      - "my <relative> (gets married|has a party|arrives) in {city} {day} and I hope it (won't rain|will be sunny), can you check"
      - "how (does|is) the weather (look|looking) [in {city}] {day}"
    parameters:
      city: *city
      day:
        values:
          - {calendar: date, days: [0, 1], weight: 2}
          - {calendar: date, days: [2, 14]}
        phrases: ["{}", "{}", "for {}", "on {}"]
        statements: ["{}", "I (mean|meant) {}", "(try|check|make it) {}", "I'm going {}"]
        questions: ["For which day?", "Which day do you mean?", "What day should I check?"]
        omitted: [later on, when I get there, during my trip]
      unit: *unit
    near_misses:
      - requests:
          - "what was the weather [like] in <town> (last year|last Christmas|in 1998|a decade ago)"
          - "(what will the weather be|will it be <feel>) in <town> (next year|in six months|next summer)"
          - "(send|email) me the forecast every morning"
          - "(book|find) me a (flight|hotel) somewhere (sunny|warm)"
          - "(give me|what's) the (sales|revenue|inflation) forecast"
        replies: ["<declined>"]
      - requests:
          - "how (are weather forecasts made|do meteorologists predict rain)"
          - "why are forecasts so often wrong"
          - "what does a 30% chance of rain mean"
    results:
      - returns: {city: "<town>", day: "2031-03-04", conditions: "<sky>", high: 31.8, low: 17.6, unit: celsius, rain_percent: 35}
        answers: &forecast_answers
          - "In {city} on {day}: {conditions}, from {low} to {high} degrees {unit}, with a {rain_percent}% chance of rain."
      - returns: {city: "<town>", day: "2031-03-04", conditions: "<sky>", high: 16.2, low: 8.4, unit: celsius, rain_percent: 95}
        answers: *forecast_answers
      - returns: {city: "<town>", day: "2031-03-04", conditions: "<sky>", high: 4.5, low: -5.7, unit: celsius, rain_percent: 8}
        answers: *forecast_answers
