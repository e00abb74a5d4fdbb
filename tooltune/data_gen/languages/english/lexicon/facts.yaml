# Short questions of fact. They name places, people and works as requests for tools do, so without
# them any name sets off a call. IT stands for each of `names`. A group is left out where a tool is
# `about` the same things, and may be the way to answer it. Model-written.
- asks: "((what is|what's|name|remind me of) the capital [city] of IT|which city is the capital of IT)"
  about: [capital, country, geography, atlas]
  names: [Peru, Hungary, Thailand, Sweden, Cuba, Ireland, Greece, Chile, Poland, South Korea,
    Finland, Argentina, Texas, Scotland]
- asks: "((what|which) language (do people speak|is used|is official) in IT|what do they speak in IT)"
  about: [language, country, geography, atlas]
  names: [Colombia, Iran, the Netherlands, Quebec, Morocco, Denmark, Turkey, Vietnam, Angola]
- asks: "((what|which) (currency|money) (does IT use|is used in IT)|what is the money in IT called)"
  about: [currency, country, geography, atlas]
  names: [Switzerland, China, Russia, Germany, Britain, Thailand, South Africa, Korea]
- asks: "((what|which) (country|part of the world) is IT in|where (is|on earth is) IT|IT is in which country)"
  about: [map, location, landmark, geocode, country, geography, atlas]
  names: [Munich, Osaka, Barcelona, Istanbul, Melbourne, Mumbai, Venice, Marrakesh, Stonehenge,
    the Louvre, Mount Fuji, Angkor Wat, the Acropolis, Lake Baikal, Big Ben]
- asks: "((what|which) state is IT [located] in|IT is in (what|which) state)"
  about: [map, location, landmark, geocode, country, geography, atlas]
  names: [Seattle, Miami, Denver, Boston, San Diego, Houston, the Grand Canyon, Las Vegas]
- asks: "((on|in) (what|which) continent is IT|what continent does IT belong to)"
  about: [country, geography, atlas]
  names: [Bolivia, Nepal, Ghana, Belgium, the Amazon, Mongolia]
- asks: "(what is IT (famous|known) for|(what|which) (river|sea) is IT on|how old is IT|(what|which) countries border IT)"
  about: [attraction, guide, sight, country, geography, atlas]
  names: [Paris, Vienna, Budapest, New Orleans, Prague, Shanghai, Amsterdam, Baghdad, Croatia,
    Uruguay]
- asks: "(who (wrote|is the author of)|which (author|writer) wrote|when did people first read) IT"
  about: [book, author, novel, library]
  names: [Moby Dick, Hamlet, The Hobbit, War and Peace, Frankenstein, Oliver Twist, Don Quixote,
    the Odyssey, Harry Potter, Jane Eyre, Tom Sawyer, The Raven]
- asks: "(who|which artist) (painted|made) IT"
  about: [painting, art, artwork, museum]
  names: [Guernica, The Scream, The Last Supper, the Sistine Chapel ceiling, The Night Watch,
    Water Lilies]
- asks: "(who|which composer) (composed|wrote the music of) IT"
  about: [music, composer, opera]
  names: [The Magic Flute, Swan Lake, The Four Seasons, the Brandenburg Concertos, Aida]
- asks: "(who|which director) (directed|made) IT"
  about: [movie, film, director]
  names: [Jaws, Psycho, Pulp Fiction, Spirited Away, Titanic, The Godfather]
- asks: "(who|what band|which singer) (first recorded|originally sang|had a hit with) IT"
  about: [song, music, track, artist]
  names: [Bohemian Rhapsody, Thriller, Dancing Queen, Purple Rain, Hotel California]
- asks: "(who (invented|came up with|is credited with)|which inventor gave us) IT"
  about: [patent, invention, inventor]
  names: [the light bulb, the printing press, the airplane, dynamite, the World Wide Web, radio,
    the steam engine, braille, the periodic table]
- asks: "(who|which scientist) (discovered|first described) IT"
  about: [science, scientist]
  names: [penicillin, radium, the laws of motion, X-rays, the structure of DNA, the electron]
- asks: "who (founded|started|set up) IT"
  about: [company, founder]
  names: [Apple, Amazon, Facebook, the Mongol Empire, the Red Cross, Buddhism]
- asks: "(who (was|is) IT|what (is IT remembered for|nationality was IT)|where was IT (born|from))"
  about: [biography, celebrity]
  names: [Marie Curie, Napoleon, Cleopatra, Nelson Mandela, Mozart, Frida Kahlo, Confucius,
    Galileo, Abraham Lincoln, Gandhi, Pele]
- asks: "((in what|which|what) year did IT|when did IT)"
  about: [history]
  names: [the Berlin Wall fall, the Second World War end, the Titanic sink, Columbus reach America,
    the French Revolution begin, the Soviet Union break up]
- asks: "((what|which) is|what's|name) the IT"
  about: [trivia]
  names: [tallest animal, smallest planet, largest country by area, biggest mammal,
    closest star to Earth, longest bone in the body, highest mountain in Africa, smallest country,
    lightest gas, coldest continent, largest island, deepest lake,
    first letter of the Greek alphabet, smallest prime number, national sport of Canada,
    holy book of Islam]
- asks: "(what|which) IT"
  about: [trivia]
  names: [planet is nearest the Sun, planet is famous for its rings, animal has a trunk,
    bird is a symbol of peace, gas do we breathe to live, vitamin comes from sunlight,
    organ filters the blood, tree do acorns grow on, instrument has 88 keys,
    sport uses a shuttlecock, country is shaped like a boot, city is called the Big Apple,
    season follows winter, chess piece moves in an L, metal is in both bronze and brass,
    insect spreads malaria, shape has five sides, month has the fewest days,
    country gave America the Statue of Liberty, sea lies between Europe and Africa]
- asks: "how many IT"
  about: [trivia]
  names: [sides does a hexagon have, players are on a soccer team, continents are there,
    strings does a violin have, months are in a year, inches are in a foot, states are in the USA,
    bones does an adult have, legs do insects have, bits are in a byte, colors are in a rainbow,
    cards are in a deck]
- asks: "(what (is IT made (of|from)|goes into IT)|(what|which) country is IT from|where did IT originate)"
  about: [recipe, ingredient, dish, nutrition]
  names: [hummus, wine, pesto, sake, cheddar, paella, sauerkraut, marzipan, tequila, pizza]
- asks: "what (do you call|is the word for|is the name for) IT"
  about: [thesaurus, vocabulary]
  names: [a young kangaroo, a group of wolves, a female deer, molten rock, a doctor for animals,
    a period of 100 years, the study of stars, an animal that eats only plants, a fear of heights]
- asks: "(what do IT (eat|feed on)|where do IT live)"
  about: [animal, species, wildlife]
  names: [koalas, penguins, owls, polar bears, giraffes, blue whales]
- asks: "(what is|what's) the (symbol|chemical formula) (of|for) IT"
  about: [chemistry, chemical, element, molecule]
  names: [gold, sodium, table salt, oxygen, silver, methane]
- asks: "what (color|colour) (is|do we think of for) IT"
  about: [color, colour]
  names: [a ripe banana, an emerald, a ruby, a flamingo, the flag of China]
