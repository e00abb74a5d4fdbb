# Requests that call no tool: small talk, general knowledge, and errands (templates) meant for
# other kinds of app. Model-written.
chat:
  - ["hi", "Hi! How can I help?"]
  - ["Hello there", "Hello! What do you need?"]
  - ["hey", "Hey! What's on your mind?"]
  - ["Good morning", "Good morning!"]
  - ["good afternoon", "Good afternoon to you too."]
  - ["Evening!", "Good evening!"]
  - ["hey, it's me again", "Welcome back!"]
  - ["Nice to meet you", "Nice to meet you too."]
  - ["How's it going?", "Going well, thanks. And you?"]
  - ["anyone there?", "Yes, I'm here."]
  - ["thanks", "You're welcome."]
  - ["Thank you so much", "My pleasure."]
  - ["cheers for that", "Any time."]
  - ["I really appreciate it", "Glad to hear it."]
  - ["That was useful, thanks", "Happy it was useful."]
  - ["Perfect, just what I needed", "Great to hear!"]
  - ["bye", "Goodbye!"]
  - ["See you later", "See you!"]
  - ["Good night", "Good night, sleep well."]
  - ["gotta go", "Take care!"]
  - ["That's all for today", "All right, have a good day."]
  - ["Have a nice weekend", "Thanks, you too!"]
  - ["ok", "All right."]
  - ["Got it", "Great."]
  - ["never mind", "No problem."]
  - ["Hang on a second", "Sure, take your time."]
  - ["Let me think about it", "Of course, no rush."]
  - ["oops, wrong window", "No worries."]
  - ["Sorry, I was a bit rude", "That's all right."]
  - ["haha that's funny", "Glad it made you laugh."]
  - ["Interesting, I didn't know that", "There's always something new to learn."]
  - ["What a long day", "I hope you get some rest."]
  - ["I'm so tired", "Sounds like you deserve a break."]
  - ["I feel great today", "That's lovely to hear!"]
  - ["I'm a bit nervous about tomorrow", "That's understandable. I hope it goes well."]
  - ["I'm feeling down", "I'm sorry. Want to talk about it?"]
  - ["ugh, Mondays", "They can be rough."]
  - ["I just got promoted!", "Congratulations!"]
  - ["I passed my exam", "Well done!"]
  - ["It's my birthday today", "Happy birthday!"]
  - ["This is so frustrating", "I'm sorry. What's going wrong?"]
  - ["I love this time of year", "What do you like most about it?"]
  - ["My cat is asleep on my lap", "That sounds cozy."]
  - ["Wish me luck", "Good luck!"]
  - ["I can't wait for the holidays", "Something to look forward to!"]
  - ["Time really flies", "It certainly does."]
  - ["You're pretty good at this", "That's kind of you."]
  - ["That wasn't very helpful", "Sorry about that. What did you need?"]
  - ["just saying hello", "Hello to you too!"]
  - ["I changed my mind, forget it", "Okay, no problem."]
  - ["Am I talking to a human?", "No, I'm an AI assistant."]
  - ["What are you exactly?", "I'm an AI assistant."]
  - ["Do you ever sleep?", "No, I don't sleep."]
  - ["Do you have a favorite color?", "Not really. What's yours?"]
  - ["Do you get bored?", "No, not at all."]
  - ["Have you had lunch?", "I don't eat, but thanks for asking."]
  - ["Do you have any siblings?", "No, I don't have a family."]
  - ["Mind if I ask you something?", "Go right ahead."]
  - ["Are you ready?", "Ready when you are."]
  - ["Am I bothering you?", "Not at all."]
knowledge: ['What is the capital of Australia?', 'What''s the largest ocean?',
  'Which continent is Senegal in?', 'Where are the Andes?', Name the highest mountain above sea level,
  'Which river runs through Cairo?', 'Is Iceland an island?', what language do they speak in Brazil,
  Tell me the capital of Canada, I wonder what the largest hot desert is, 'Why is the sky blue?',
  'Why does ice float?', 'What causes the tides?', 'Why do we have seasons?',
  'How do rainbows form?', Explain photosynthesis briefly, 'Is the Sun a star?',
  'Which planet is closest to the Sun?', biggest planet in the solar system,
  'Can sound travel through a vacuum?', 'What''s the chemical symbol for gold?',
  'What is water made of?', 'Why does iron rust?', 'What makes thunder?',
  'Does the Moon make its own light?', 'Which gas makes up most of the air?',
  'What does DNA stand for?', 'How come leaves are green?', 'What is a light year?',
  'Is light faster than sound?', 'How many legs does a spider have?', 'Are whales fish?',
  'Can penguins fly?', 'Do bats lay eggs?', 'What do pandas eat?',
  'What''s a baby kangaroo called?', I'm curious how fish breathe,
  'Which land animal runs fastest?', 'Can dogs eat chocolate?',
  'How many hearts does an octopus have?', 'Who wrote Hamlet?', 'Who painted the Mona Lisa?',
  'Who first walked on the Moon?', 'When did World War II end?',
  'Who came up with the theory of relativity?', 'Do you know who discovered penicillin?',
  'Where did the ancient Olympics begin?', 'Who built Machu Picchu?',
  'What year did the Titanic sink?', 'Which volcano buried Pompeii?', 'What does ambiguous mean?',
  Define empathy, 'What''s the opposite of generous?', Give me another word for happy,
  'What is the plural of mouse?', Explain what a metaphor is, 'What''s a palindrome?',
  meaning of procrastinate, 'What do people mean by break a leg?',
  'What''s the past tense of bring?', 'What is 7 times 8?', what's 15 plus 27, '100 minus 37?',
  Divide 144 by 12, 'What''s half of 90?', 'How much is 10 percent of 250?',
  Tell me the square root of 81, 'Is 17 a prime number?', 'How many sides does a hexagon have?',
  'What do a triangle''s angles add up to?', 'How many minutes are in two hours?',
  'How many days does a leap year have?', 'How do I work out an average?',
  'How do you find a rectangle''s area?', 'Which is bigger, a third or a quarter?',
  'What is inflation?', Explain compound interest, 'What''s a dividend?',
  'Why do investors diversify?', 'What does collateral mean?',
  'What''s the difference between revenue and profit?', 'What is an insurance deductible?',
  'Any tips for saving money?', 'What does CEO stand for?', Explain what a monopoly is,
  'What is an algorithm?', 'What does CPU stand for?', 'How many bits are in a byte?',
  'Can you explain recursion?', 'What is phishing?', 'What makes a password strong?',
  'Are Java and JavaScript the same?', 'Why should people keep backups?', 'What''s a cache for?',
  Describe encryption in a sentence, 'How do I hard-boil an egg?', 'Why does bread dough rise?',
  'What is tofu made from?', 'Is a tomato a fruit?', 'What does al dente mean?',
  'Why do onions make me cry?', 'Does green tea have caffeine?',
  'What''s the main ingredient in guacamole?', 'Should I put water on a grease fire?',
  'How can I ripen bananas faster?', 'How much sleep do adults need?',
  'Do antibiotics work on viruses?', 'What''s the body''s largest organ?',
  'Why warm up before exercise?', 'What do red blood cells do?',
  'How can I fall asleep more easily?', Tell me what jet lag is,
  'How long should I brush my teeth?', 'How many chambers does the human heart have?',
  'What''s a quick way to calm down?', 'How do I stop putting things off?',
  'Any advice for a job interview?', 'What''s a good way to study?',
  'How do I get better at public speaking?', I'd like some advice on apologizing,
  'How can I be a better listener?', 'Best way to build a habit?',
  'How do I make my writing clearer?', 'Which way do I turn a screw to tighten it?',
  'Is it safe to mix bleach and ammonia?', 'How do I keep wool from shrinking?',
  'What do blue and yellow paint make?', 'Why do plant pots have holes?',
  'How many keys does a standard piano have?', 'How many players are on a soccer side?',
  'How does a bishop move in chess?', 'How long is a marathon?', Remind me what a haiku is,
  'What does a cappella mean?', 'What''s love in tennis?',
  'Which side of the road do the British drive on?', 'What does an odometer measure?',
  'What is a referendum?', 'I forget, does the sun rise in the east?',
  'Could you tell me what a peninsula is?', why do onions make you cry,
  how do noise cancelling headphones work, difference between baking soda and baking powder,
  what does ubiquitous mean, why is the dead sea so salty, how to get candle wax out of carpet,
  who painted the ceiling of the sistine chapel, explain compound interest like im five,
  why do cats knead, how do i stop overthinking, affect vs effect, boiling point of ethanol,
  symptoms of iron deficiency, python list vs tuple, egg substitute in brownies,
  causes of the french revolution, plural of octopus, tcp vs udp, stoicism basics,
  cast iron rust fix, write a haiku about laundry, tell me a pun about cheese,
  give me a riddle for kids, make up a name for a pirate ship,
  write a limerick about a forgetful wizard, come up with a slogan for a dog bakery,
  describe a sunset without using colors, roast my habit of buying books i never read,
  invent a new ice cream flavor, tell me a spooky two sentence story,
  why did the roman empire split, what was the silk road, who was mansa musa,
  how were the pyramids at giza built, what started the first world war,
  why was the berlin wall built, what did the vikings eat, what happened at pompeii,
  why is the magna carta important, how did the incas keep records,
  how do vaccines train the immune system, why do we get hiccups,
  is cracking your knuckles bad for you, what does the pancreas do,
  why do muscles hurt after exercise, how does caffeine keep you awake,
  whats the difference between a virus and bacteria, why do we dream, how to fall asleep faster,
  what is a calorie really, what is an index fund, how does inflation work,
  roth vs traditional ira explained, what does escrow mean, why do bond prices fall when rates rise,
  is renting really throwing money away, how do insurance deductibles work,
  what is double entry bookkeeping, how does visa make money, gross vs net pay, git rebase vs merge,
  what is a docker container, explain recursion simply, why is my css not centering,
  what does a 502 error mean, how does public key encryption work, sql left join explained,
  what is big o notation, why do people like rust so much, how to exit vim,
  why does my sourdough come out dense, how to keep guacamole from browning, what is umami,
  whats in a negroni, why rest steak after cooking, how do you temper chocolate,
  is it safe to reheat rice, what goes well with fennel, how is kimchi made,
  soup too salty what do i do, toilet keeps running after flush,
  why are my monstera leaves turning yellow, how to fix a squeaky door,
  washing machine smells musty, how do i find a stud in the wall, why does my breaker keep tripping,
  best way to get rid of fruit flies, how to prune tomatoes, radiator cold at the top,
  can you paint over wallpaper, what is the great gatsby actually about,
  who wrote the master and margarita, explain the ending of inception,
  why is citizen kane so famous, what order should i read discworld in,
  is frankenstein the monster or the doctor, what makes bach so special,
  why did the beatles break up, what is magical realism, how does the force work in star wars,
  how does offside work in soccer, cricket lbw rule, why is a marathon that length,
  how does castling work, what beats a full house, tennis scoring explained,
  how do i breathe when swimming freestyle, rugby league vs union, what muscles do deadlifts work,
  how to juggle, why is venice built on water, what language do they speak in suriname,
  is holland the same as the netherlands, why does bolivia have two capitals,
  what is kyoto known for, how did the grand canyon form, tips for beating jet lag,
  why is greenland called greenland, etiquette in a finnish sauna, how to pack light,
  how do i ask for a raise, what to say when someone loses a parent,
  how to make friends as an adult, how do i say no without feeling guilty,
  tips for a nervous public speaker, my toddler wont share any advice, how to apologize properly,
  is it rude to leave a party without saying bye, how do i stop procrastinating,
  good questions to ask an interviewer, what is a black hole, why does ice float,
  how do bees make honey, do fish sleep, why are flamingos pink, how do planes stay up,
  what causes the northern lights, why do leaves change color, how old is the universe,
  are viruses alive, car clicks but wont start, why do brakes squeal, what does a timing belt do,
  how does a prius hybrid system work, bike chain keeps slipping, how to parallel park,
  why does my iphone get hot while charging, wifi slow in one room, oled vs lcd,
  laptop fan always loud, where does the word salary come from, ser vs estar,
  when to use a semicolon, what does break a leg mean, who or whom, is japanese harder than korean,
  another word for very tired, what is a gerund, why is english spelling so weird,
  meaning of schadenfreude, why cant you divide by zero, what is a p value,
  pythagorean theorem proof, monty hall problem explained, what are prime numbers good for,
  mean vs median, what is the trolley problem, do we have free will, what did kant mean by duty,
  what do buddhists believe, 'Why does the Moon always show the same face to Earth?',
  'How does a microwave heat food?', 'What''s the difference between weather and climate?',
  'Why do some metals rust while others don''t?', 'How do octopuses change colour?',
  'What would happen if the Earth stopped spinning?', 'Why is Pluto no longer considered a planet?',
  'How does carbon dating work?', 'Can you explain Schrödinger''s cat in plain English?',
  'What makes a rainbow curved?', 'Who was Hatshepsut, and why does she matter?',
  'What led to the fall of Constantinople?', 'Why did Napoleon invade Russia?',
  'What was the Meiji Restoration?', 'How did the Black Death change Europe?',
  'What did Ada Lovelace actually contribute to computing?', 'Why did the Titanic sink so quickly?',
  'What was daily life like in Tenochtitlan?', 'How was the Rosetta Stone deciphered?',
  'What was the Hanseatic League?', Write a short toast for my best friend's wedding.,
  Give me three opening lines for a mystery novel.,
  Compose a polite note asking a neighbour to keep the noise down.,
  Write a sonnet about a broken umbrella., Suggest some names for a grey kitten.,
  Make up a bedtime story about a shy dragon., Write a funny farewell verse for a retiring teacher.,
  Describe the smell of rain in the style of Hemingway., Help me word a thank-you card for my aunt.,
  Give me a tongue twister with lots of S sounds., Summarize the plot of Hamlet in a paragraph.,
  'What does the white whale symbolize in Moby-Dick?', 'Why is the Mona Lisa so famous?',
  'How is Impressionism different from Expressionism?',
  'What makes Studio Ghibli films feel so calm?', 'Who are the main gods in Norse mythology?',
  'Is War and Peace worth the effort?', 'What is Orwell criticizing in Animal Farm?',
  'Why was Kind of Blue so influential?', Explain the rules of Dungeons & Dragons to a beginner.,
  'How do I get a red wine stain out of a linen shirt?',
  'What''s the right way to sharpen a kitchen knife?', 'How do I sew a button back on?',
  'Why does my cake sink in the middle?', 'How should I store fresh herbs?',
  'What can I do about condensation on my windows?', 'How do I start a compost heap?',
  'Is it okay to mix bleach and vinegar?', 'How do you fold a fitted sheet?',
  'What''s the trick to a good risotto?', 'My dog eats grass. Is that normal?',
  'How do I teach a puppy not to bite?', 'Why does my cat bring me dead mice?',
  'Are rabbits good pets for children?', 'What''s the difference between a frog and a toad?',
  'How do migrating birds find their way?', 'Why did the dodo go extinct?',
  'How can I tell a crow from a raven?', 'Do trees really communicate with each other?',
  'What should I do if I meet a bear on a trail?',
  'What''s the difference between a debit card and a credit card?',
  'How does a mortgage get paid down over time?', 'Why can''t governments just print more money?',
  'What is a limited liability company?', Explain supply and demand with an example.,
  'What caused the Great Depression?', 'How do I make a budget I''ll actually stick to?',
  'What does it mean to short a stock?', 'Why is IKEA furniture sold flat-packed?',
  'How does a Ponzi scheme work?', 'How does VLOOKUP work in Excel?',
  'What is the difference between Java and JavaScript?',
  'Why does 0.1 + 0.2 not equal 0.3 in Python?', Explain what Kubernetes does without jargon.,
  'How does GPS know where I am?', 'What is an API, in simple terms?',
  'My printer says it''s offline even though it''s on. What could be wrong?',
  'Why does Bluetooth audio lag behind video?', 'How can I recognize a phishing email?',
  'How do I handle a coworker who takes credit for my work?', 'What makes a good cover letter?',
  'Is it better to specialize or be a generalist?',
  'How can I give criticism without sounding harsh?', 'What''s a good way to study for an exam?',
  'How do I know when it''s time to quit a job?', Explain the difference between Scrum and Kanban.,
  'How do I get better at small talk?', 'Any advice for living with a messy roommate?',
  'What should I think about before going freelance?', 'Do you think money can buy happiness?',
  'Is a hot dog a sandwich?', 'Which is the better first instrument, piano or guitar?',
  'Is it ever right to tell a white lie?', 'What''s the strongest argument against utilitarianism?',
  'Who would win in a fight, Batman or Sherlock Holmes?',
  'Are books usually better than their film versions?', 'Why do people enjoy being scared?',
  Make the case for learning Latin., 'What makes a joke funny?', 'Why does the Tower of Pisa lean?',
  'How does the Panama Canal lift ships?', 'What''s the story behind the Taj Mahal?',
  'Why do they drive on the left in Britain?', 'What is Diwali about?',
  'How is the Day of the Dead celebrated in Mexico?', 'Why is Switzerland neutral?',
  'What''s the difference between Sichuan and Cantonese cooking?',
  'Why is the Atacama Desert so dry?', 'How did Singapore become independent?',
  'What is the difference between a sprain and a strain?', 'How does ibuprofen reduce pain?',
  'Why do my ears pop on a plane?', 'What do the two blood pressure numbers mean?',
  'How does sunscreen work?', 'Is stretching before a run actually useful?',
  'What is cognitive behavioural therapy?', 'Why does hair turn grey?',
  'How do I treat a minor burn?', 'What''s the placebo effect?',
  Tell me a joke an accountant would like., Give me a cheesy pickup line about astronomy.,
  Share a strange fact about wombats., Quiz me on Greek mythology.,
  Pretend you're a medieval knight seeing a toaster.,
  Think of a mnemonic for the order of the planets.,
  Give me some icebreaker questions for a new team., Explain TikTok to a Victorian gentleman.,
  List some rainy-day games that need no equipment., Write a rap verse about photosynthesis.,
  'What are aperture, ISO and shutter speed?', 'How do I play a barre chord without buzzing?',
  'What''s the circle of fifths for?', 'How do I mix a natural-looking green in watercolour?',
  'Knitting or crochet, which is easier to learn?', 'Why do Lego bricks hold together so well?',
  'How do you solve a Rubik''s Cube?', 'What makes a Stradivarius violin so prized?',
  'How does redstone work in Minecraft?', 'What''s the idea behind the Sicilian Defence?',
  'What''s the difference between a barrister and a solicitor?',
  'How does ranked-choice voting work?', 'What does habeas corpus mean?',
  Explain copyright versus trademark., 'Why was the United Nations founded?',
  'What is a constitutional monarchy?', 'Why do we have leap years?',
  'Where did the QWERTY layout come from?', 'How did Nintendo get its start?',
  'Why did Kodak struggle with digital cameras?',
  'Is it "fewer" or "less" when talking about time?',
  'What''s the origin of the phrase "red herring"?', Explain the German cases as simply as you can.,
  'How is a metaphor different from a simile?',
  'What is the Oxford comma, and why do people fight about it?',
  'Why does French have so many silent letters?', Define "entropy" for a non-scientist.,
  'What''s a more formal way to say "my bad"?', 'How do tones work in Mandarin?',
  'What does "Kafkaesque" really mean?', how does a thermos keep things hot,
  why is champagne only from france, what is the bauhaus style, keurig not pumping water,
  who was frida kahlo, kindle vs paper books pros and cons, whats the point of daylight saving,
  how to tie a bowline, why do zebras have stripes, ideas for a cheap homemade gift,
  'I''ve never understood how tides work, can you walk me through it?',
  'My bread goes stale really fast. What am I doing wrong?',
  My kid asked why the sea is blue and I had no answer., 'Why does my Zoom audio echo?',
  Compare Plato and Aristotle for me., 'How does a Dyson vacuum work without a bag?',
  'What did Marie Curie discover?', Teach me the basics of reading sheet music.,
  'Why does time seem to speed up as we get older?', 'How do I build a habit that lasts?',
  how does a fridge make things cold, why do we yawn when other people do, what is the golden ratio,
  who built machu picchu, difference between a latte and a flat white,
  how to remove a stripped screw, what is gaslighting, why does coke fizz with mentos,
  how to read a topographic map, whats a good way to memorize lines, hdmi no signal troubleshooting,
  mitosis vs meiosis, ohms law, parts of a sailboat, themes in jane eyre, how to clean suede shoes,
  what does an actuary do, why is mount fuji sacred, how do submarines dive, what is dutch disease,
  write a birthday poem for a grumpy uncle, give me a knock knock joke,
  need a caption for a pic of my burnt dinner, make up a villain backstory,
  write a pep talk for someone scared of the dentist, 'What is the Fermi paradox?',
  'How do heat pumps work when it''s freezing outside?', 'Why did Van Gogh move to Arles?',
  'What''s the difference between bourbon and Scotch?', 'How do I keep a campfire going?',
  'Why is the Amazon rainforest so biodiverse?', 'What did Confucius teach?',
  'How does a bill become law in Australia?', 'What is the Toyota Production System?',
  'Why do old books smell the way they do?', 'How do I get a baby to burp?',
  'What''s the best way to break in leather boots?', 'Why does my lawn have brown patches?',
  'How are diamonds formed?', 'What does a conductor actually do?',
  Explain the difference between RAM and storage., 'Who was Ibn Battuta?',
  'What is the Dunning-Kruger effect?', 'How do I haggle politely at a market?',
  'Why are barns traditionally painted red?', 'What''s the moral of The Little Prince?',
  'How does Wikipedia deal with vandalism?', 'Why are Rolex watches so highly regarded?',
  'What is the difference between a cathedral and a basilica?',
  'How do sailors navigate by the stars?', 'Why does my sewing machine keep skipping stitches?',
  'What is a carbon footprint?', 'How should I structure a persuasive essay?',
  'What was the Harlem Renaissance?', 'How do layers work in Photoshop?',
  Write an apology from a dog who ate the sofa., Give me a motto for a lazy superhero.,
  Tell me a fable about patience., Explain gravity as if you were a sports commentator.,
  Suggest a few ways to end an email besides "regards".,
  'Why do mirrors flip left and right but not up and down?',
  'How did Nelson Mandela help end apartheid?', 'What makes Neapolitan pizza different?',
  'Is it bad to leave a MacBook plugged in all the time?',
  why is tolkien called the father of fantasy, how do you play mahjong, zipper stuck how to fix,
  what is a fjord, how did jazz start in new orleans]
# What a search tool is for, each with its query.
recent:
  - ["who won the lakers game last night", "lakers game last night"]
  - ["What's the latest iPhone model?", "latest iPhone model"]
  - ["what is the price of gold today", "price of gold today"]
  - ["Who is the current prime minister of Japan?", "current prime minister Japan"]
  - ["any news on the rail strike this week", "rail strike news this week"]
  - ["What's the newest stable version of Python?", "newest stable version Python"]
  - ["who is top of the premier league right now", "premier league top right now"]
  - ["What are mortgage rates like this month?", "mortgage rates this month"]
  - ["how much is bitcoin worth right now", "bitcoin worth right now"]
  - ["Which film is leading the box office this weekend?", "box office this weekend"]
  - ["did the fed change interest rates at its latest meeting", "fed interest rates latest meeting"]
  - ["When does the next season of Severance come out?", "Severance next season"]
  - ["who won the most recent formula 1 race", "most recent formula 1 race"]
  - ["What is the current inflation rate in Canada?", "current inflation rate Canada"]
  - ["is there a new zelda game coming", "new zelda game"]
  - ["Who won the Booker Prize this year?", "Booker Prize this year"]
  - ["whats happening with the wildfires in california", "wildfires california"]
  - ["Has SpaceX announced a date for the next Starship launch?", "next Starship launch date"]
  - ["what song is number one on billboard this week", "billboard number one this week"]
  - ["Who is the CEO of Starbucks now?", "Starbucks CEO now"]
  - ["is github down at the moment", "github down"]
  - ["What did Nvidia report in its latest earnings?", "Nvidia latest earnings"]
  - ["latest polls for the german election", "latest polls german election"]
  - ["Is Beyoncé touring this year?", "Beyoncé touring this year"]
  - ["how much does a ps5 cost these days", "ps5 cost"]
  - ["What are the current entry rules for Thailand?", "current entry rules Thailand"]
  - ["who got voted off survivor this week", "survivor voted off this week"]
  - ["Are there any recent recalls on baby formula?", "recent recalls baby formula"]
  - ["what's new in the latest android update", "latest android update"]
  - ["Who is ranked first in women's tennis right now?", "women's tennis ranked first"]
  - ["was there an earthquake in chile today", "earthquake chile today"]
  - ["What's the price of Brent crude this morning?", "Brent crude price"]
  - ["which team did messi score against most recently", "messi score most recently"]
  - ["What are critics saying about the new Pixar film?", "critics new Pixar film"]
  - ["whats coming to netflix this month", "coming to netflix this month"]
  - ["How did the Nikkei close today?", "Nikkei close today"]
  - ["is the volcano in iceland still erupting", "iceland volcano erupting"]
  - ["Who is headlining Glastonbury next summer?", "Glastonbury headlining next summer"]
  - ["current minimum wage in ontario", "current minimum wage ontario"]
  - ["What's the latest on the Artemis program?", "latest Artemis program"]
  - ["who won best picture at the last oscars", "best picture last oscars"]
  - ["How big is the Powerball jackpot tonight?", "Powerball jackpot tonight"]
  - ["any transfer rumours about arsenal today", "arsenal transfer rumours today"]
  - ["What did the Supreme Court decide this week?", "Supreme Court this week"]
  - ["how bad is flu season this year", "flu season this year"]
  - ["Which electric cars have the longest range this year?", "electric cars longest range this year"]
  - ["what was the score in the india cricket match yesterday", "india cricket score yesterday"]
  - ["Has Stephen King got a new book out?", "Stephen King new book"]
  - ["why is tesla stock moving today", "tesla stock today"]
  - ["Who is the reigning world chess champion?", "reigning world chess champion"]
  - ["what are the top headlines in brazil today", "brazil headlines today"]
  - ["Is there a hurricane forming in the Atlantic right now?", "hurricane Atlantic right now"]
  - ["latest patch notes for fortnite", "fortnite latest patch notes"]
  - ["What's the unemployment rate in Spain at the moment?", "unemployment rate Spain"]
  - ["who is hosting snl this weekend", "snl hosting this weekend"]
  - ["Which companies announced layoffs this month?", "layoffs announced this month"]
  - ["how much is a first class stamp now", "first class stamp now"]
  - ["What came out of the latest climate summit?", "latest climate summit"]
  - ["whos leading the tour de france after todays stage", "tour de france leading todays stage"]
  - ["Are there any new treatments approved for migraine?", "new treatments approved migraine"]
  - ["what did samsung announce yesterday", "samsung announce yesterday"]
  - ["Who tops the list of richest people right now?", "richest people right now"]
  - ["is the tioga pass open yet this season", "tioga pass open this season"]
  - ["What's on the New York Times bestseller list this week?", "New York Times bestseller list this week"]
  - ["average petrol price in the uk this week", "average petrol price uk this week"]
  - ["Who won the Nobel Prize in Chemistry this year?", "Nobel Prize Chemistry this year"]
  - ["has the bear been renewed for another season", "the bear renewed season"]
  - ["What are the newest security flaws found in Chrome?", "newest Chrome security flaws"]
  - ["which country won eurovision this year", "eurovision won this year"]
  - ["Who is managing Real Madrid these days?", "managing Real Madrid"]
  - ["whats the euro worth against the dollar today", "euro dollar today"]
  - ["What exhibitions are on at the Louvre this month?", "Louvre exhibitions this month"]
  - ["when is the next nintendo direct", "next nintendo direct"]
  - ["Has the marathon world record been broken recently?", "marathon world record recently"]
  - ["any delays at heathrow this morning", "heathrow delays this morning"]
  - ["What has the James Webb telescope found lately?", "James Webb telescope found lately"]
  - ["who won the ufc main event last night", "ufc main event last night"]
  - ["What are this year's income tax brackets?", "this year's income tax brackets"]
  - ["is kendrick lamar dropping a new album", "kendrick lamar new album"]
  - ["How are house prices in Sydney doing this quarter?", "house prices Sydney this quarter"]
  - ["what changed in the newest react release", "newest react release"]
  - ["Who's on the International Space Station right now?", "International Space Station right now"]
  - ["why are egg prices in the news again", "egg prices news"]
  - ["What's the current energy price cap?", "current energy price cap"]
  - ["injury update on the chiefs this week", "chiefs injury update this week"]
  - ["Which phones got the best reviews this year?", "best phones reviews this year"]
  - ["what games are free on epic this week", "epic free games this week"]
  - ["Did the new EU rules on AI take effect yet?", "new EU rules AI"]
  - ["how much does spotify premium cost now", "spotify premium cost now"]
  - ["What were the results of yesterday's by-election?", "yesterday's by-election results"]
errands:
  - about: [bank, account, balance, transfer, transaction, money, payment, deposit, statement, card]
    requests: ["(what's|show me|check) my (checking|savings) balance",
      "[please] (move|transfer) (50|200|750) dollars (to|into) savings",
      "(freeze|block) my (debit|credit) card [right now]",
      "(has|did) my (paycheck|deposit) come in [yet]",
      "I need (last month's|my latest) bank statement",
      "(list|show) my (recent|last five) transactions"]
  - about: [bill, payment, invoice, utility, autopay, payee, biller, due]
    requests: ["pay my (water|gas|internet) bill [today]", "when is my (electric|phone) bill due",
      "(turn on|cancel) autopay [for the gas bill]",
      "(do I have|are there) any (unpaid|overdue) bills",
      "I (want|need) to pay (half|the rest) of my bill",
      "how much (was|is) my (last|latest) utility bill"]
  - about: [stock, share, ticker, portfolio, trade, market, quote, investment, equity, fund]
    requests: ["(buy|sell) (5|20|100) shares of (Apple|Nike|Ford)",
      "how is my portfolio doing [today]", "what's (Tesla|Intel|Disney) trading at [right now]",
      "(show|list) today's biggest (gainers|losers) on the stock market",
      "I'd like to invest (300|1000) dollars in an index fund",
      "cancel my (open|pending) (trade|stock order)"]
  - about: [crypto, cryptocurrency, bitcoin, coin, token, wallet, blockchain, ethereum]
    requests: ["what's (bitcoin|ether) worth [right now]",
      "(buy|sell) (50|400) dollars of (bitcoin|solana)", "(show|check) my crypto wallet",
      "swap [all] my (ether|dogecoin) for bitcoin", "I need my (bitcoin|ethereum) deposit address",
      "how high are ethereum fees (today|at the moment)"]
  - about: [currency, exchange, forex, rate, conversion, convert, fx, money]
    requests: ["(convert|change) (80|500) (euros|dollars) (to|into) (yen|pesos)",
      "what's today's (euro|pound) exchange rate",
      "how many (rupees|baht) does a dollar buy (today|right now)",
      "is the (yen|franc) up or down (today|this week)",
      "I need the (current|latest) dollar to (rand|won) rate",
      "(show|chart) the euro against the dollar this (month|year)"]
  - about: [expense, budget, spending, receipt, reimbursement, transaction, accounting, invoice]
    requests: ["(log|record) a (12|45) dollar (lunch|parking) expense",
      "how much did I spend (this week|last month)",
      "(raise|lower) my (grocery|travel) budget [a bit]", "am I over budget [this month]",
      "I need to (submit|file) (an expense report|these receipts)",
      "(break down|show) my spending by category"]
  - about: [product, cart, shop, store, purchase, order, item, catalog, checkout, price]
    requests: ["add (a kettle|two towels|batteries) to my cart",
      "(find|show) me (boots|headphones) under (50|100) dollars",
      "is the (blue|black) backpack in stock", "I (want|need) to buy a [new] (toaster|desk lamp)",
      "(empty|check out) my (cart|basket)", "(any|are there) deals on (laptops|mattresses) [today]"]
  - about: [package, parcel, shipment, shipping, delivery, tracking, courier, order]
    requests: ["where's my (package|parcel) [now]", "(track|check on) my [latest] shipment",
      "(book|arrange) a courier (for tomorrow|this afternoon)",
      "I need a shipping label [for this box]",
      "has my (order|parcel) (shipped|been delivered) [yet]",
      "(redirect|send) my package to (the office|a locker)"]
  - about: [food, restaurant, meal, menu, delivery, order, takeout, dish, pizza]
    requests: ["order [me] (a large pizza|pad thai|two burritos)",
      "I'd like (sushi|curry) delivered [tonight]",
      "how long until my (food|dinner) (arrives|gets here)",
      "reorder (my usual|yesterday's) (lunch|takeout)",
      "(who|which place) delivers (noodles|burgers) (near me|this late)",
      "add (fries|a drink) to my [food] order"]
  - about: [restaurant, table, reservation, dining, cuisine, booking, dinner, place]
    requests: ["(book|reserve) a table for (two|five) [tonight]",
      "(find|suggest) a good (Greek|Korean) restaurant nearby",
      "(cancel|move) (our|my) dinner reservation",
      "is there a table free at (seven|eight) [on Friday]",
      "we need somewhere for (brunch|lunch) (on Sunday|tomorrow)",
      "which restaurants [around here] are still open"]
  - about: [recipe, ingredient, cooking, meal, dish, cuisine, food, cookbook]
    requests: ["(find|pull up) a [top rated] recipe for (lasagna|dal)",
      "save this recipe [to my cookbook]", "(make|build) my meal plan for (this|next) week",
      "which of my saved recipes use (spinach|chickpeas)",
      "I want to (double|halve) my saved (pancake|soup) recipe",
      "(show|open) the recipe I cooked (yesterday|last week)"]
  - about: [flight, airline, airport, plane, boarding, travel, trip, seat]
    requests: ["(book|find) [me] a flight to (Denver|Madrid|Seoul) [next week]",
      "is my flight (on time|delayed)", "check me in for (tomorrow's|my) flight",
      "I'd like (a window|an aisle) seat on my flight",
      "(which|what) gate does my plane leave from",
      "how much are flights to (Lima|Oslo) in (May|October)"]
  - about: [hotel, room, accommodation, lodging, stay, booking, reservation, guest]
    requests: ["(book|find) a hotel in (Rome|Austin) for (two|four) nights",
      "I need a place to stay (tonight|this weekend)", "(cancel|extend) my hotel (booking|stay)",
      "any rooms (left|available) near the (airport|beach)", "(ask for|request) a late checkout",
      "what does a (double room|suite) cost (on Friday|next week)"]
  - about: [ride, taxi, cab, driver, pickup, rideshare, trip, car]
    requests: ["(get|call) me a (cab|taxi) [to the airport]", "I need a ride (home|to work) [now]",
      "how far away is my driver", "cancel my (ride|taxi) [please]",
      "what would a cab (downtown|to the station) cost",
      "(schedule|book) a pickup for (6 am|noon) [tomorrow]"]
  - about: [train, bus, transit, subway, rail, station, departure, ticket, route]
    requests: ["when's the (next|last) (bus|train) [downtown]",
      "(buy|book) a train ticket to (Boston|Leeds|Lyon)",
      "(are there|any) delays on the (subway|red line)", "top up my (transit|bus) card",
      "I need the (weekend|evening) bus timetable",
      "which platform (is my train on|do I need for my train)"]
  - about: [map, direction, route, navigation, traffic, location, distance, place, address]
    requests: ["(navigate|take me) (home|to the office)",
      "how's the traffic [on the bridge] (now|this morning)",
      "(give me|I need) directions to the (library|stadium)",
      "where's the (nearest|closest) (ATM|gas station)",
      "how long is the (drive|walk) to (work|the park)",
      "(find|plan) a route (without tolls|avoiding highways)"]
  - about: [car, vehicle, engine, tire, fuel, battery, charging, maintenance, mechanic]
    requests: ["(lock|unlock|start) my car", "how much (fuel|range) does my car have [left]",
      "(book|schedule) (an oil change|a tire rotation)",
      "is my car (due for service|done charging)",
      "I want the car (warmed up|cooled down) [before I leave]", "(check|show) my tire pressure"]
  - about: [parking, garage, lot, meter, spot, space, vehicle]
    requests: ["(find|reserve) parking (downtown|near the arena)",
      "extend my parking by (an hour|20 minutes)", "where did I park [the car]",
      "(is there|any) space in the (north|main) garage", "I need to pay for parking [here]",
      "when does my (meter|parking) (run out|expire)"]
  - about: [rental, car, vehicle, hire, rent, scooter, bike]
    requests: ["(rent|hire) a (car|van) for (the weekend|three days)",
      "I need a rental car in (Tampa|Porto)", "(extend|cancel) my car rental",
      "are there any rental (bikes|scooters) nearby",
      "how much is (an SUV|a minivan) to rent [this week]",
      "where do I (return|drop off) my rental"]
  - about: [calendar, event, meeting, schedule, appointment, agenda, availability, invite]
    requests: ["what's on my calendar (today|tomorrow|on Friday)",
      "(schedule|set up) a meeting with (Ana|Tom) [next week]",
      "am I free (at three|on Tuesday morning)",
      "(move|push) my (standup|next meeting) to (ten|Thursday)",
      "I need an hour blocked (for lunch|this afternoon)",
      "(cancel|clear) my (afternoon|Monday) meetings"]
  - about: [alarm, timer, clock, countdown, wake, reminder, stopwatch]
    requests: ["wake me [up] at (six|7:15) [tomorrow]", "(start|run) a (5|25) minute timer",
      "how long is left on (the|my) timer", "(switch off|delete) my (morning|weekend) alarm",
      "I need an alarm for (5 am|noon)", "(which|what) alarms are on [for tomorrow]"]
  - about: [task, todo, reminder, checklist, list, chore, remind]
    requests: ["remind me to (call the bank|water the ferns) [tonight]",
      "what's [left] on my to-do list", "(mark|tick off) (the laundry|that task) as done",
      "add (renew insurance|buy stamps) to my tasks", "(do I have|are there) any overdue tasks",
      "I want my (finished|old) reminders (cleared|deleted)"]
  - about: [email, mail, inbox, message, draft, recipient, attachment]
    requests: ["(any|do I have) (new|unread) emails",
      "email (Sam|my manager) that I'm (sick|running late)",
      "forward (that|the last) email to (Lena|accounting)",
      "(archive|delete) all the newsletters [in my inbox]",
      "I need to reply to (Omar's|the latest) email", "did (the landlord|HR) email me [back]"]
  - about: [message, chat, text, sms, channel, conversation, send]
    requests: ["text (Mia|Dad) [that] I'm (outside|nearly there)",
      "read [me] my (latest|unread) messages", "(mute|leave) the (family|team) chat",
      "has (Raj|Chloe) (replied|messaged me) [yet]",
      "I want to message the (design|support) channel",
      "(send|write) (Ben|Yuki) a quick thank-you text"]
  - about: [call, phone, contact, dial, voicemail, number]
    requests: ["(call|phone|dial) (Mom|the office) [on speaker]", "(play|check) my voicemail",
      "what's (Ivan's|Grace's) [phone] number", "(add|save) (Noor|Felix) to my contacts",
      "did I miss any calls [today]", "I want (this|that) number blocked"]
  - about: [note, notebook, memo, journal, jot, entry]
    requests: ["(make|take) a note [saying] the (gate sticks|rent went up)",
      "(open|show) my notes from (yesterday|the workshop)", "(delete|pin) my (last|latest) note",
      "what did I write in my journal (on Sunday|last week)",
      "I need a new notebook for (work|ideas)", "search my notes for (paint colors|gift ideas)"]
  - about: [file, folder, document, drive, storage, upload, download, directory]
    requests: ["(find|open) the (budget|proposal) (file|document)",
      "share (this|the project) folder with (Kim|my team)",
      "how much storage (do I have left|am I using)",
      "(rename|delete|download) the (latest|old) PDF", "I need (this file|these scans) uploaded",
      "restore the (file|folder) I deleted [yesterday]"]
  - about: [light, lamp, bulb, brightness, device, home, switch, scene]
    requests: ["(turn|switch) (on|off) the (kitchen|porch) lights",
      "dim the (bedroom|hall) lights [a little]", "did I leave any lights on [upstairs]",
      "make the lamp (blue|warmer|brighter)",
      "I want (all the|the outside) lights off [at midnight]",
      "(start|activate) the (movie|reading) lighting scene"]
  - about: [thermostat, temperature, heating, cooling, climate, hvac, device, home]
    requests: ["(turn|put) the (heating|AC) (up|down|on)", "make it (warmer|cooler) in here",
      "what's the thermostat (on|at) [now]", "I'd like the (bedroom|house) at (68|72) degrees",
      "(switch|put) the thermostat (to|on) (eco|away) mode",
      "is the (heat|air conditioning) [still] running"]
  - about: [lock, door, security, camera, alarm, garage, sensor, device, home]
    requests: ["(lock|unlock) the (front|back) door", "is the garage [door] (closed|open)",
      "(show|pull up) the (driveway|doorbell) camera", "(arm|disarm) the security system",
      "I need a door code for the (cleaner|sitter)",
      "did the cameras (see|record) anything (last night|today)"]
  - about: [music, song, track, playlist, album, artist, play, audio]
    requests: ["(play|put on) some (jazz|soul|piano music)", "skip (this|the next) (song|track)",
      "add this [song] to my (running|dinner) playlist", "(what|which) song is (this|playing)",
      "I feel like hearing (my liked songs|something upbeat)",
      "(shuffle|pause) (my playlist|this album)"]
  - about: [movie, film, show, tv, video, stream, episode, watchlist, cinema]
    requests: ["(resume|continue) the (show|film) I was watching",
      "what (movies|films) are showing (tonight|near me)",
      "add (this|that) (series|film) to my watchlist",
      "is there a new episode [out] (today|this week)",
      "I want to stream a (comedy|thriller) [tonight]", "(play|show) the trailer [again]"]
  - about: [book, library, audiobook, author, podcast, reading, loan, episode]
    requests: ["(renew|list) my library (books|loans)", "(resume|download) my (audiobook|podcast)",
      "when are my [library] books due", "(reserve|place a hold on) (Dune|Emma) at the library",
      "I'd like to subscribe to (this|that) podcast", "what's next on my reading list"]
  - about: [photo, image, picture, album, camera, gallery, screenshot]
    requests: ["(show|find) my photos from (June|the wedding)",
      "(crop|rotate|brighten) this (photo|picture)", "make an album of my (beach|holiday) pictures",
      "how many photos did I take (yesterday|this year)",
      "I want (duplicate|blurry) photos (removed|deleted)", "take a (selfie|screenshot) [now]"]
  - about: [ticket, concert, event, venue, seat, festival, show, theater]
    requests: ["(get|buy) (two|four) tickets for (the concert|Saturday's show)",
      "what (concerts|festivals) are on this (weekend|month)",
      "are there [any] seats left for (tonight|the matinee)",
      "(transfer|resell) my concert tickets",
      "I'd like to see live (comedy|music) (tonight|on Friday)",
      "when do the doors open for (tonight's|my) (gig|show)"]
  - about: [weather, forecast, temperature, rain, wind, snow, humidity, climate]
    requests: ["will it (rain|snow) (later|tomorrow) [here]",
      "(give me|show) the forecast for (Dublin|Reno|the weekend)",
      "how (cold|hot|windy) is it outside [now]", "(any|are there) storm warnings [for tonight]",
      "I need (today's|tomorrow's) weather [for my commute]",
      "should I (bring|pack) (an umbrella|a coat) today"]
  - about: [news, headline, article, story, press, feed, search]
    requests: ["(what are|read me) (today's|the top) headlines",
      "any news (on|about) the (election|strike) [today]",
      "(show|get) the latest (tech|business) stories", "I want a (morning|quick) news briefing",
      "what happened in (politics|the world) (overnight|today)",
      "(save|bookmark) this article [for later]"]
  - about: [sport, score, team, match, game, league, player, standing]
    requests: ["who won the (game|match) (last night|yesterday)",
      "when do (Arsenal|the Lakers) play next", "(show|get) the [current] league (table|standings)",
      "what's the score [in the hockey game]", "I want (goal|score) alerts for my team",
      "who's (starting|in the lineup) (tonight|on Sunday)"]
  - about: [doctor, appointment, patient, clinic, medical, health, dentist, lab]
    requests: ["(book|schedule) a (doctor's|dentist) appointment [this week]",
      "are my (lab|blood test) results (in|back)", "I need to see a (dermatologist|physio) [soon]",
      "(cancel|reschedule) my checkup", "(which|what) clinics nearby are open [now]",
      "(download|show) my (medical|vaccination) records"]
  - about: [prescription, medication, pharmacy, medicine, drug, refill, dose, pill]
    requests: ["(refill|renew) my prescription [please]",
      "is my (medication|prescription) ready [for pickup]",
      "(log|record) that I took my (pills|evening dose)", "how many refills do I have [left]",
      "I need my prescription (moved|sent) to another pharmacy", "when is my next dose [due]"]
  - about: [workout, exercise, fitness, step, activity, gym, run, training, health]
    requests: ["(log|record) a (20|45) minute (run|swim)",
      "how many steps (have I taken|did I do) today", "(start|begin) a (yoga|strength) workout",
      "sign me up for (tonight's|the next) spin class",
      "I want to see my (runs|workouts) this (week|month)",
      "what was my (pace|heart rate) on my last run"]
  - about: [calorie, nutrition, diet, food, meal, water, weight, sleep, health]
    requests: ["(log|add) (a banana|two eggs) for breakfast",
      "how many calories have I (eaten|got left) today", "(record|update) my weight [for today]",
      "how did I sleep (last night|this week)",
      "I [just] drank (a glass|two glasses) of water, log it",
      "(show|chart) my (protein|sugar) intake [this week]"]
  - about: [course, class, student, assignment, grade, lesson, exam, school, quiz]
    requests: ["(enroll me in|drop) the (biology|statistics) course",
      "when is my (essay|next assignment) due", "(show|check) my grades [for this term]",
      "I need to (submit|hand in) my homework", "(start|resume) my (French|algebra) lesson",
      "(which|what) room is my (exam|lecture) in"]
  - about: [employee, leave, payroll, hr, vacation, timesheet, shift, payslip, pto]
    requests: ["(request|book) (Friday|next week) off",
      "how many (vacation|sick) days do I have [left]", "(show|download) my (latest|March) payslip",
      "clock me (in|out) [now]", "I need to swap my (Saturday|night) shift",
      "has my (leave|timesheet) been approved [yet]"]
  - about: [job, candidate, applicant, resume, interview, hiring, recruit, application, career]
    requests: ["(find|show) (nursing|design) jobs (near me|in Toronto)",
      "(any|is there an) update on my job application",
      "(move|advance) this candidate to the (next|final) round",
      "how many people applied for the (analyst|chef) role", "I want to post a [new] job opening",
      "(upload|update) my resume"]
  - about: [crm, lead, customer, deal, contact, opportunity, pipeline, sale, client]
    requests: ["(create|add) a [new] lead for (Acme|the caller)",
      "(which|what) deals close this (month|quarter)", "mark (this|the renewal) deal as (won|lost)",
      "(show|open) my sales pipeline", "I need to log a call with (a client|the prospect)",
      "who owns (this|that) (customer|client) account"]
  - about: [ticket, support, issue, case, helpdesk, complaint, agent, refund]
    requests: ["(open|raise) a support ticket [about my login]",
      "what's the status of my (ticket|case)", "(escalate|close|reopen) (this|that) ticket",
      "I (want|need) to (talk|speak) to a support agent",
      "how many tickets are (open|unassigned) [today]",
      "(file|submit) a complaint about (the service|my refund)"]
  - about: [repository, repo, commit, branch, git, code, issue, build, pull, pipeline]
    requests: ["(list|show) [my] open pull requests",
      "(create|delete) (a|the) (hotfix|release) branch", "did the (last|nightly) build pass",
      "(merge|approve) (my|that) pull request", "I need to (file a bug|open an issue) in the repo",
      "who made the (last|latest) commit [on main]"]
  - about: [server, instance, cluster, deploy, deployment, cloud, container, service, log, database]
    requests: ["(restart|stop) the (staging|web) server",
      "(deploy|roll back) the latest release [in production]",
      "is the (database|cluster) (healthy|up)",
      "scale the (API|worker) service to (three|ten) replicas",
      "I need the error logs from (the last hour|today)",
      "what's the (CPU|memory) usage on (prod|that instance)"]
  - about: [property, house, apartment, listing, rent, estate, home, mortgage, tenant]
    requests: ["(find|show) (two|three) bedroom (apartments|houses) (nearby|in Tucson)",
      "(book|arrange) a viewing [for Saturday]", "what's my (house|condo) worth [now]",
      "any new (rentals|listings) under (1500|2000) a month",
      "I'd like to contact the (listing|letting) agent",
      "(report|log) a (leak|broken heater) to my landlord"]
  - about: [insurance, policy, claim, coverage, premium, deductible]
    requests: ["(file|start) an insurance claim [for my car]",
      "does my policy cover (flooding|theft)", "I need a quote for (home|travel) insurance",
      "when does my (policy|coverage) (renew|end)", "(check|show) the status of my claim",
      "add my (partner|daughter) to my policy"]
  - about: [permit, license, passport, government, tax, citizen, application, voter, city]
    requests: ["renew my (driver's license|passport)", "(where's|track) my tax refund",
      "I need to apply for a (building|street) permit",
      "report a (pothole|broken streetlight) [on my road]",
      "(am I|check if I'm) registered to vote", "when is (trash|recycling) collected on my street"]
  - about: [post, social, follower, tweet, feed, profile, comment, friend]
    requests: ["(post|share) this (on|to) my (feed|profile)",
      "how many (likes|views) did my last post get",
      "(follow|unfollow|block) (this|that) (user|account)",
      "(any|do I have) new (followers|friend requests)",
      "I want to (change|update) my (bio|profile picture)", "(delete|pin) my (last|latest) post"]
  - about: [game, player, leaderboard, achievement, quest, inventory, match, level]
    requests: ["(show|open) the [weekly] leaderboard", "(start|join) a (ranked|co-op) match",
      "what's in my (game|character's) inventory", "(claim|collect) my daily (reward|bonus)",
      "I want to (load|resume) my saved game", "which (achievements|quests) do I have left"]
