# Built-in lists made of other lists. Repeating an entry makes it more likely. Model-written.
person:
  - <first_name> <last_name>
  - <first_name> <last_name>
  - <first_name> <last_name>
  - <first_name> (<invented>|<letter>. <last_name>|<first_name> <last_name>)
  - <first_name>
title: [<known_title>, <known_title>, <made_up_title>, <made_up_title>, <made_up_title>, <made_up_title>]
made_up_title:
  - "[The] <Adjective> <Noun>"
  - "[The|A] <Noun> (of|of the|and|and the|in the|for|from|on the|to the|at|with) (<Noun>|<Word>)"
  - (The|A) (<Noun>|<Word>) [<Noun>]
  - <Verb> (the|My|Your|a|in the|to the|With|for) [<Adjective>] <Noun>
  - (I|You|We|They|Don't|Let's|Never) (<Verb>|<Word>) (You|Me|It|the <Noun>|<Word>) [Again|<Word>]
  - (What|When|Where|How|If|All) (the|I|We|You) <Word> <Word>
  - (<Word>|<Noun>|<invented>)
  - (<Word>|<invented>|<Adjective>) (<Word>|<Noun>) [<Word>|<digit>|II]
  - <first_name>('s| and the| in| of) [<Adjective>] (<Noun>|<invented>)
  - "(<Noun>|<invented>|<Word> <Word>)(:| -|,) [The] (<Adjective> <Noun>|<Noun> of <invented>)"
  - (The|A) [<Adjective>] <Word> of (<person>|<invented>|<country>|the <Adjective> <Noun>)
name:
  - <own_name>
  - <own_name>
  - <own_name> (<title_noun>|<Word>|<year>|<invented>)
  - (<Adjective>|<Word>|<Noun>) (<Noun>|<Word>)
  - (<Word>|<Noun>|<invented>) [<Word>]
  - (<title_adjective>|<word>|<genre>) (<title_noun>|<word>) [<word>]
  - (<Word>|<invented>) (<Word>|&|de|and|of|for) (<Noun>|<invented>|<year>)
  - (<label>|<activity>|<topic>) [<title_noun>|<year>]
  - <title>
business:
  - <known_business>
  - <known_business>
  - "[The] (<Adjective> <Noun>|<Noun>|<last_name>|<invented>) <business_suffix>"
  - (<first_name>|<last_name>)'s [<business_suffix>|<Noun>]
  - (The <Adjective> <Noun>|<invented>|<invented> <Noun>|<last_name> (&|and) <last_name>)
  - (<letter><letter><letter>|<city>|<Word>) <business_suffix>
group:
  - <known_group>
  - <person>
  - <person>
  - <person>
  - (<invented>|The <Adjective> <Noun>|<Word> <Noun>|<invented> <invented>)
town:
  - <small_place>
  - <city>
  - <city>
  - (<invented_town>|<invented>|<last_name>|<invented> (City|Falls|Springs|Beach|Heights|Valley))
any_town: [<town>, <town>, <town>, <town>, <town>, <town_and_state>]
town_and_state: ["<town>(,|,|) (<state_code>|<state_code>|<state>|<country>)"]
sight:
  - <landmark>
  - >-
    (<invented>|<last_name>|<Adjective> <Noun>) [<Noun>]
    (Park|State Park|National Forest|Station|Airport|Square|Museum|Lake|Bay|Center|Reserve)
place: [<town>, <town>, <town_and_state>, <state>, <country>, <sight>, <street_address>]
relative: [wife, husband, partner, friend, mother, father, sister, brother, son, daughter, boss]
part_of_day: [morning, afternoon, evening, night]
calendar_day:
  - (<month>|<month>|<short_month>|<short_month>.) (<day>|<ordinal_day>)[, <year>]
  - <month> [the] <ordinal_day>
  - "[the] <ordinal_day> [of <month>|of this month|of next month]"
  - <weekday>
  - (<hour>/<day>/<year>|<day> <month>|<weekday>, <month> <day>)
  - (Christmas|Easter|Thanksgiving|Halloween|New Year's Eve|Labor Day|<Noun> Day)
relative_day:
  - (today|tomorrow|tomorrow|the day after tomorrow|later today|day after tomorrow)
  - (this|next|this coming) (<weekday>|<weekday>|week|weekend|month)
  - (<weekday> (next|this) week|next (year|spring|summer|autumn|fall|winter))
  - in <number_2_9> (days|weeks|months)
clock:
  - <hour>[:(<minute>|30|00|15|45)]( am| pm| pm|pm|am| AM| PM| a.m.| p.m.)
  - <number_1_12> (am|pm|o'clock|in the <part_of_day>)
  - <hour_24>:(<minute>|30|00)
  - (<hour>:<minute>|noon|midnight|(half|quarter) past <number_1_12>|quarter to <number_1_12>)
  - (<hour>:(30|15|45) in the <part_of_day>|<part_of_day> <hour>[:30])
  - (breakfast|lunch|dinner|sunrise|sunset)
span:
  - <number_2_59> (seconds|minutes|minutes|hours|days|weeks|months)
  - (one|1|a) (minute|hour|day|week|month|year)
  - <number_2_9> (hours|days) and <number_2_59> minutes
relative_time:
  - in <span>
  - in <span>
  - <span> from now
  - (tonight|(this|tomorrow|<weekday>) <part_of_day>)
code:
  - <letter><letter>[<letter>][-]<digit><digit><digit>[<digit>]
  - <digit><digit><digit><digit>[<digit><digit>]
  - <hex><hex><hex><hex><hex><hex><hex>[<hex>]
  - <title_noun>(-|_)<digit><digit>[<digit>]
  - <letter><digit><digit>[<digit>][<digit><digit>]
  - <digit><digit><digit>[<digit><digit>]-(<letter><letter>[<letter><letter>]|<digit><digit><digit>)
  - (<word>-<title_noun>[-<digit>]|<title_noun><digit><digit>[<digit>]|<day>[<digit>])
slug: ["<title_noun>[(-|_)<word>]", "(<title_adjective>|<word>)-<title_noun>", <username>]
path: ["[/]<word>/[<title_noun>/]<file_name>", <file_name>]
text: [<message>, <message>, <message>, <task>, <query>]
reason:
  - (duplicate|wrong|missing|outdated|incomplete|damaged) (order|entry|address|amount|file|item)
  - (change of plans|no longer needed|entered by mistake|budget cuts|illness|bad weather)
  - (scheduling conflict|failed inspection|planned maintenance|pricing dispute|family emergency)
  - (requested by|waiting for|approved by|conflict with) (<person>|<company>|the customer|legal)
  - (needed for|replaced by|delayed by) (the <event>|the <product>|<first_name>'s <event>)
plain_word: [<title_adjective>, <title_adjective>, <title_noun>, <label>]
short_name: [<name>, <business>, <invented>, <slug>]
anything: [<name>, <name>, <topic>, <product>, <label>, <word>, <invented>, <code>]

# Words around a user's turn that fill no slot.
before:
  - ""
  - ""
  - ""
  - ""
  - ""
  - ""
  - ""
  - ((hey|hi|hello|ok|okay|so|well|um|alright|excuse me)[,]|)
  - >-
    ((hi there|good morning|quick question|one more thing|I need some help|I'm in a hurry|
    I've been busy all week|I almost forgot|I'm making plans|I could use a hand).|)
after:
  - ""
  - ""
  - ""
  - ""
  - ""
  - ""
  - ""
  - ""
  - "([,] please|)"
  - ( for me| for me|, if possible|, thanks|. Thank you|. Thanks|. Can you help?| real quick)
before_question: [I can do that.]
before_answer: ["", "", "", "(oh|well|sure|ok|yes|hmm|sorry|right|let's see),"]
before_change:
  - (actually|no wait|sorry|oh|hmm|on second thought|scratch that|no|oops|wait|hold on)[,]
  - (I changed my mind|that's not right|my mistake|one change|let's try that again).
before_next: ["", "", "(great|thanks|ok|nice|perfect|good|cool|alright)(,|.) [now|and|then]", (and|now|next|also)]
# Some asides have a name or a number, so that the model does not take every one for an argument.
aside:
  - <plain_aside>
  - <plain_aside>
  - <plain_aside>, and <plain_aside>
  - (<first_name>|my <relative>) (usually does this|asked me about it|is away|reminded me)
  - (I've tried|I was reminded|we've discussed it) <number_2_9> times (already|now|so far)
  - (I've been at this for|it has been on my list for|I've put it off for) <number_2_9> (days|weeks)
  - (<first_name> and I|<first_name> from <company> and I) were just talking about (it|this)
  - (I read about this|it came up|someone mentioned it) (at <company>|last <weekday>)
idle: [<idle_phrase>]
also: [and, and, and also, (also|plus|and then|and while you're at it)]
then: [and then, then, and, (after that|and once that's done)]
what_about: ["(what about|how about|and|and for|now|same for|try|make that|I meant) {value}"]
"yes":
  - (yes|yeah|yep|sure|ok|okay|of course|definitely|absolutely|why not|fine|go ahead|yes please)
  - "[yes,|sure,|ok,] (that's fine|that works|no problem|I don't mind|fine by me|sounds good)"
"no":
  - (no|no|nope|nah|no thanks|no thank you|not really|definitely not|not this time)
  - "[no,] (I'd rather not|I don't want that|that won't work|better not|I'd prefer not to)"

# Greedy decoding weighs one token at a time, so replies in words that opened in many ways would
# each lose to the one token that opens a call. These open as `before_question` does.
declined: [I can't do that with my tools.]
value_refused: ["I can't use {value}: the tool did not accept it."]
gave_up: ["I can't do that right now: {error}."]
value_error:
  - "{value} (was not found|not found|is not available|is not recognized|is not supported)"
  - (no match for|unknown value|invalid value|could not find|no results for) {value}
passing_error:
  - (the request timed out|timeout|connection reset|service unavailable|upstream error|server busy)
  - (temporary failure|rate limit exceeded|network error|HTTP 50(0|2|3|4))[, try again]
