format_version: 1
language: en
lists:
  lead:
  - ''
  - ''
  - ''
  - ''
  - please
  - (can|could|would|will) you [please]
  - (I want|I'd like|I would like|I need|I wish|I'm trying|I'm looking|I have) to
  - (I want|I'd like|I need) you to
  - (help me|can you help me [to]|let's|can I|can we|go ahead and|is it possible to|time to)
  pointer:
  - (this|this|this|that|the|my)
  - (this|the|the|my|) (current|current|last|next|previous|latest|following|open|same)
tools:
  water_plants:
    lists:
      verb:
      - water
      - water
      thing:
      - plant
      - plant
      things:
      - plants
      - plants
      noun:
      - <thing>
      - '[{bed}] [{minutes} minute] <thing>'
      - '[{bed}] [{minutes} minute] <thing>'
      - <thing>
      - '[{bed}] [{minutes} minute] <thing>'
      - '[{bed}] [{minutes} minute] <thing>'
      - '[{bed}] <thing>'
      - '[{minutes} minute] <thing>'
      - '[{bed}] [{minutes} minute] <thing>'
      nouns:
      - <things>
      - '[{bed}] [{minutes} minute] <things>'
      - '[{bed}] [{minutes} minute] <things>'
      - <things>
      - '[{bed}] [{minutes} minute] <things>'
      - '[{bed}] [{minutes} minute] <things>'
      - '[{bed}] <things>'
      - '[{minutes} minute] <things>'
      - '[{bed}] [{minutes} minute] <things>'
      object:
      - ((the|the|my|a) <noun>|(the|the|my|a) <noun>|(the|the|my|a) <noun>|(the|the|my|a) <noun>|(the|my) <nouns>|(the|my) <nouns>|<pointer> <noun>)
    requests:
    - <lead> <verb> <object>
    - <lead> <verb> <object>
    - <lead> <verb> <object>
    - <lead> <verb> <object>
    - <lead> <verb> <object>
    - <lead> <verb> <object>
    - <lead> <verb> <object>
    parameters:
      bed:
        values:
        - say: herbs
          value: herbs
        - say: roses
          value: roses
        - say: vegetables
          value: vegetables
        fields: {}
        phrases:
        - (in|in|on|from) (the|my|my|) {} [bed]
        - (in|in|on|from) {}
        - (in|in|on|from) (the|my|my|) bed [called|named|titled] {}
        statements:
        - (the|my) bed (is|should be|will be) {}
        omitted: []
        questions:
        - (What|Which) bed[ do you want| would you like| should I use]?
        - (What is the|Can you tell me the|Could you give me the) bed?
        chance: 0.5
      minutes:
        values:
        - between:
          - 1.0
          - 60.0
        fields: {}
        phrases:
        - (for|for|of|within) {} (minutes|minutes|mins)
        - '{} (minutes|minutes|mins)'
        - (for|for|of|within) {} (minutes|minutes|mins)
        - '{} (minutes|minutes|mins)'
        - (for|for|of|within) {} (minutes|minutes|mins)
        - '{} (minutes|minutes|mins)'
        - (with|for|using) [the] minutes {}
        statements:
        - (the|my) minutes (is|should be|will be) {}
        omitted: []
        questions:
        - (What|Which) minutes[ do you want| would you like| should I use]?
        - (What is the|Can you tell me the|Could you give me the) minutes?
        chance: 0.5
  get_frost_warning:
    lists:
      verb:
      - get
      - get
      - get
      - check
      - show
      - show me
      - tell me
      - give me
      - look up
      - find out
      - pull up
      - see
      - get me
      - find
      thing:
      - frost warning
      - warning
      - frost warning
      - warning
      things:
      - frost warnings
      - warnings
      - frost warnings
      - warnings
      noun:
      - <thing>
      - <thing>
      - <thing>
      - <thing>
      - <thing>
      - <thing>
      - '[{city}] <thing>'
      - '[(good|nice|great|decent|new|suitable|quick|little)] <thing>'
      nouns:
      - <things>
      - <things>
      - <things>
      - <things>
      - <things>
      - <things>
      - '[{city}] <things>'
      - '[(good|nice|great|decent|new|suitable|quick|little)] <things>'
      object:
      - (a <noun>|a <noun>|a <noun>|a <noun>|the <noun>|the <nouns>|(some|some|any|) <nouns>|<noun>)
    requests:
    - <lead> <verb> <object>
    - <lead> <verb> <object>
    - <lead> <verb> <object>
    - <lead> <verb> <object>
    - <lead> <verb> <object>
    - <lead> <verb> <object>
    - (I need|I want|I'd like|I'm looking for|looking for|I'm after|I'm interested in) <object>
    - (what's|what is|tell me|give me|show me|can I get|can I see|I want to see) <object>
    - (where can I (find|get|see)|do you have|is there|I'm trying to locate) <object>
    - (what's|what is|how is|how's|what will be|tell me|I want to know|let me know) the <noun> [like]
    - (what will the <noun> be [like]|what are the <nouns>|(tell me|I'm curious) about the <noun>)
    - (are there [any]|any|show me|list|give me [the]|I need [the]|what about) <nouns>
    - (what|which) <nouns> (are there|are available|can I find|do you have)
    - (<noun>|<nouns>)
    parameters:
      city:
        values:
        - say: <town>
          weight: 1.0
        fields: {}
        phrases:
        - in {}
        - in {}
        - in {}
        - (near|around|at|for|close to|by) {}
        - in {}
        - in {}
        - in {}
        - (near|around|at|for|close to|by) {}
        - in {}
        - in {}
        - in {}
        - (near|around|at|for|close to|by) {}
        - for {}
        - (with|for|using) [the] (city|city|town) {}
        statements:
        - (I'm|I'll be|we are|it's|it should be|look|search|try|somewhere) in {}
        - (the (city|city|town) is|let's try|I'm thinking of) {}
        - (the|my) (city|city|town) (is|should be|will be) {}
        omitted:
        - (here|near me|nearby|around here|close by|where I am|in the area|not far away)
        - (in|at|near|for|around) (my|this|my current|the current|our) (location|area|place|position)
        questions:
        - (Where|Which city|In which city|What area)?
        - (What|Which) city[ do you want| would you like| should I use]?
        - (What is the|Can you tell me the|Could you give me the) city?
        chance: 0.5
no_calls:
- requests:
  - hi
  replies:
  - Hi! How can I help?
- requests:
  - (show|open) the [weekly] leaderboard
  - (start|join) a (ranked|co-op) match
  - what's in my (game|character's) inventory
  - (claim|collect) my daily (reward|bonus)
  - I want to (load|resume) my saved game
  - which (achievements|quests) do I have left
  replies:
  - I can't do that with my tools.
