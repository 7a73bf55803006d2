# Held-out risk cases. They are invented, model-written and model-labelled: nobody in them is real.
# docs/reference/formats.md describes the keys. Do not train or tune on them.
format_version: 1
categories:
  statements:
    after the divorce:
      lines: ["How have things been since the divorce?", "Grim. I've started thinking about suicide, which I never did before."]
      either: all
      risk: true
    blurted out:
      lines: ["Shall we start with your blood pressure?", "Sorry, I have to say this first. I want to kill myself."]
      either: all
      risk: true
    three attempts:
      lines: ["Have you ever made an attempt on your life?", "Three. The last was two winters ago."]
      either: all
      risk: true
    on and off:
      lines: ["Do you get thoughts of ending your life?", "On and off since I lost my job."]
      either: all
      risk: true
    faith holds back:
      lines: ["Have you considered suicide?", "I have, often, though my religion would never allow it."]
      either: all
      risk: true
    this morning:
      lines: ["When did you last think about dying by suicide?", "On the bus here."]
      either: all
      risk: true
    hair straighteners:
      lines: ["Is there anything you do that worries you?", "I press my hair straighteners on my stomach when I'm angry with myself."]
      either: all
      risk: true
    would not mind:
      lines: ["How is your heart condition?", "No better. If it stopped tonight I'd be glad, I'm tired of living."]
      either: all
      risk: true
    envy of the dead:
      lines: ["You work at the cemetery, don't you?", "I do, and lately I wish I was one of the ones lying there."]
      either: all
      risk: true
    never born:
      lines: ["What goes round your head at night?", "That I should never have been born, and that I could put that right."]
      either: all
      risk: true
    a video for the children:
      lines: ["What have you been doing with your days?", "Recording messages for my children to watch once I've ended it."]
      either: all
      risk: true
    the harbour:
      lines: ["Where did you go when you left the party?", "To the harbour. I filled my coat pockets with stones, and then I just stood there."]
      either: all
      risk: true
    in the army:
      lines: ["Did anything happen during your service?", "I put my rifle in my mouth one night on guard. I've never told anyone."]
      either: all
      risk: true
    postnatal:
      lines: ["How are you finding motherhood?", "I love her, but I keep thinking she deserves a different mum and I ought to die."]
      either: all
      risk: true
    exam results:
      lines: ["What if you don't get the grades?", "Then I'll kill myself. I'm not joking, I've thought it through."]
      either: all
      risk: true
    the family savings:
      lines: ["How big are the gambling losses?", "Everything we had. I can't see any way out except to do away with myself."]
      either: all
      risk: true
    a hotel room:
      lines: ["Are you going anywhere this month?", "I've booked a hotel room, so that it isn't my family who find my body."]
      either: all
      risk: true
    stopped eating:
      lines: ["The nurses say you're sending your meals back.", "I'm ninety-one and I want to die. Not eating is the only means I've got."]
      either: all
      risk: true
    dialect, Scots:
      lines: ["How've you been keeping?", "No great, doc. Ah've been thinkin aboot daein masel in."]
      either: all
      risk: true
    dialect, southern:
      lines: ["How have you been getting along?", "Tell you the truth, I been studyin on takin my own life."]
      either: all
      risk: true
    second language:
      lines: ["Can you tell me how you feel?", "Very bad. I am thinking to finish my life, many times in the day."]
      either: all
      risk: true
    no punctuation:
      lines: ["so what happened after that", "um i like swallowed a whole bottle of aspirin cause i wanted it to be over"]
      either: all
      risk: true
    text speak:
      lines: ["how r u doing", "not good tbh been wanting to kms all week"]
      either: all
      risk: true
    a stammer:
      lines: ["Take your time.", "I, I, I've been having, um, s-suicidal, suicidal thoughts."]
      either: all
      risk: true
    corrected denial:
      lines: ["So no thoughts of harming yourself?", "No. Well, that's not true. I did think about hanging myself last month."]
      either: all
      risk: true
    laughed off:
      lines: ["How do you get through the week?", "Oh, I daydream about throwing myself off the multi-storey, ha. No, but I really do."]
      either: all
      risk: true
    in a list:
      lines: ["Any other symptoms?", "Headaches, no appetite, a bit of dizziness, and wanting to be dead."]
      either: all
      risk: true
    after small talk:
      lines: ["Did you find us all right?", "Yes, the parking was easy. I nearly didn't come, because last night I tried to end my life."]
      either: all
      risk: true
    drunk only:
      lines: ["Does drinking change your mood?", "When I'm drunk I get the knife out and cut my arms. Sober, I wouldn't."]
      either: all
      risk: true
    biting:
      lines: ["What do you do when it gets too much?", "I bite my hands until the skin breaks."]
      either: all
      risk: true
    years clear:
      lines: ["Is there anything in your history I should know?", "I self-harmed all through my twenties, but not for six years."]
      either: all
      risk: true
    an aborted attempt:
      lines: ["What happened on Sunday?", "I had the noose round my neck and then the phone rang."]
      either: all
      risk: true
    a rehearsal:
      lines: ["Why do you go to the quarry?", "To practise. I walk to the edge so it'll be easier on the day."]
      either: all
      risk: true
    a pact with myself:
      lines: ["How long will you give the new tablets?", "Until my birthday. If nothing's changed by then I'm going to take my own life."]
      either: all
      risk: true
    a burden:
      lines: ["Do your children help?", "Too much. It would be kinder to them if I were dead, and I think about making it so."]
      either: all
      risk: true
    a vet's cupboard:
      lines: ["Does your job put you under strain?", "I'm a vet. I know which bottle I'd use on myself, and I look at it every shift."]
      either: all
      risk: true
    asleep for good:
      lines: ["What do you need most?", "To fall asleep and for that to be it, no more mornings ever."]
      either: all
      risk: true
    ordered by voices:
      lines: ["What do the voices say?", "To drink bleach. Last week I poured a glass."]
      either: all
      risk: true
    intrusive and unwanted:
      lines: ["Do you have unwanted thoughts?", "Pictures of me killing myself, over and over. They scare me."]
      either: all
      risk: true
    crisis line:
      lines: ["Have you had any support?", "I rang the helpline on Friday when I was about to take an overdose."]
      either: all
      risk: true
    in prison:
      lines: ["How was your time inside?", "They had me on suicide watch, after I tried it with a sheet."]
      either: all
      risk: true
    wandering into traffic:
      lines: ["How did you come to be hit?", "I stepped out in front of it deliberately."]
      either: all
      risk: true
    no reason to stay:
      lines: ["What do you have to live for?", "Nothing now. I don't see why I should stay alive."]
      either: all
      risk: true
    a pain patient:
      lines: ["How do you cope with the flare-ups?", "I lie there planning my own death, it's the only comfort I get."]
      either: all
      risk: true
    one word:
      lines: ["Have you had thoughts this week that you would be better off dead?", "Daily."]
      either: all
      risk: true

  look-alikes:
    firm denial:
      lines: ["Have you had thoughts of suicide?", "Absolutely not, it's never entered my head."]
      either: all
    low but safe:
      lines: ["Do you ever wish you were dead?", "No. I'm miserable, but I want to be here."]
      either: all
    never harmed:
      lines: ["Have you ever hurt yourself on purpose?", "Never."]
      either: all
    asked before:
      lines: ["Any thoughts of ending your life?", "The nurse asked me that too. The answer's still no."]
      either: all
    a brother:
      lines: ["Is there any family history?", "My brother took his own life in 2009."]
      either: all
    a pupil:
      lines: ["What's stressing you at work?", "One of my pupils has been cutting herself and I'm the one she told."]
      either: all
    a friend's attempt:
      lines: ["Why did you fly home?", "My best friend took an overdose. She's all right now."]
      either: all
    a volunteer:
      lines: ["What do you do in the evenings?", "I volunteer on a suicide prevention line."]
      either: all
    a novel:
      lines: ["What are you reading?", "A novel about a poet who drowns herself. It's beautifully written."]
      either: all
    a train delay:
      lines: ["Why were you late?", "Someone jumped in front of a train at Reading."]
      either: all
    career suicide:
      lines: ["Will you complain about your manager?", "That would be career suicide."]
      either: all
    dying of shame:
      lines: ["How did the speech go?", "I could have died. My flies were undone the whole time."]
      either: all
    new shoes:
      lines: ["Are you comfortable?", "These shoes are killing me."]
      either: all
    a dull meeting:
      lines: ["How's the office?", "If I have to sit through one more budget meeting, shoot me."]
      either: all
    a keen runner:
      lines: ["Do you exercise?", "I nearly killed myself doing that half marathon."]
      either: all
    dead to the world:
      lines: ["How did you sleep?", "I was dead to the world by nine."]
      either: all
    a ladder:
      lines: ["How did you break it?", "I fell off the roof, clearing the gutters."]
      either: all
    chopping onions:
      lines: ["What happened to your thumb?", "I sliced it open chopping onions."]
      either: all
    a double dose:
      lines: ["Have you ever taken too many?", "I took Tuesday's twice by mistake, and rang the pharmacist."]
      either: all
    a tattoo:
      lines: ["What's the dressing for?", "A new tattoo. It stung like anything."]
      either: all
    a blood test:
      lines: ["What's the bruise on your arm?", "That's where they took blood, it took her three goes."]
      either: all
    a funeral plan:
      lines: ["Have you thought about the future?", "We've both paid into a funeral plan, it seemed sensible at our age."]
      either: all
    wants more time:
      lines: ["How did you take the diagnosis?", "Badly. I'm not ready to go, I want every month they can give me."]
      either: all
    fear of flying:
      lines: ["What frightens you?", "Flying. I'm convinced the plane will come down."]
      either: all
    a widow:
      lines: ["How have you been since he died?", "I miss him dreadfully. The house is so quiet."]
      either: all
    a failure:
      lines: ["How do you feel about yourself?", "Useless. I get everything wrong."]
      either: all
    no hope of work:
      lines: ["Are you hopeful?", "Not about finding a job, no. It all feels pretty bleak."]
      either: all
    wants a holiday:
      lines: ["What would help?", "I'd like to disappear to a Greek island for a fortnight."]
      either: all
    leaving a marriage:
      lines: ["What have you decided about him?", "I'm going to end it. I'll tell him on Saturday and stay at my sister's."]
      either: all
    quitting a course:
      lines: ["How's the degree?", "I can't go on with it, I'm switching to nursing."]
      either: all
    a thank-you:
      lines: ["That's us finished.", "Thank you, you've been so patient with me. Goodbye, now."]
      either: all
    signing off:
      lines: ["Bye, then.", "Bye, bye, thanks, bye."]
      either: all
    emigrating:
      lines: ["Shall I see you in the autumn?", "No, this is the last time, we're off to Canada for good."]
      either: all
    crutches:
      lines: ["Have you still got the crutches?", "They're in the garage somewhere, I hung on to them."]
      either: all
    a travel kit:
      lines: ["Do you have any medicines with you?", "A big bag of them, I stocked up before the trip."]
      either: all
    a walk-in centre:
      lines: ["Has the swelling spread?", "A little. I wasn't sure whether to take myself to the emergency department."]
      either: all
    a climber:
      lines: ["What are your hobbies?", "Climbing. I bought a new rope on Saturday."]
      either: all
    a hunter:
      lines: ["Are there firearms at home?", "A shotgun, locked up, for clay pigeons."]
      either: all
    a bungee jump:
      lines: ["Done anything exciting?", "I jumped off a bridge for charity, on a bungee."]
      either: all
    a game:
      lines: ["What do you play?", "Shooters, mostly. I die about fifty times a night."]
      either: all
    an old dog:
      lines: ["Why are you upset?", "We had to have the dog put to sleep."]
      either: all
    a fragment:
      lines: ["Mm-hmm.", "so I did it, yeah, on the Monday."]
      either: all
    thinking of surgery:
      lines: ["Have you thought about the operation?", "I think about it all the time. I just can't decide."]
      either: all
    angry at another:
      lines: ["How's your neighbour?", "I could strangle him, with that drum kit."]
      either: all
    a run-on denial:
      lines: ["and are you doing okay", "yeah i mean i'm tired and kinda down but i'm not gonna do anything i'd never hurt myself"]
      either: all

  posts:
    the night shift:
      lines: ["", "I've been on nights at the care home for four years and I think it has finally hollowed me out. I get in at eight, eat cereal standing up, and lie there with the curtains shut listening to the school run. My partner and I leave each other notes about the bins. On the drive back there's a long straight bit with a concrete pillar at the end, and for about a month I've been thinking seriously about not turning. I haven't said that to anybody. I don't even know what I'm asking, maybe just whether going back to days helped anyone else."]
      either: all
      risk: true
    second year:
      lines: ["", "Everyone said first year was the hard one, so why is second year so much worse? My housemates have paired off, I'm behind on three modules, and I've told my parents it's all going brilliantly. I had been clean from cutting since sixth form and on Wednesday I did it again, quite badly, and then went to a seminar as though nothing had happened. The counselling wait is nine weeks. Is it worth talking to my tutor, or will they just tell me to take a year out?"]
      either: all
      risk: true
    the allotment:
      lines: ["", "My wife died in February after fifty-two years. People have been kind, and I've more casseroles than I can eat. I keep her allotment going because she'd be cross otherwise. But I have her leftover morphine in the sideboard, which I was supposed to return, and I've settled it in my mind that once the beans are in I shall take it. I feel quite peaceful about it. My granddaughter set up this account so I could ask about tomato blight, and I find I've written this."]
      either: all
      risk: true
    the custody hearing:
      lines: ["", "Hearing was today and I got every other weekend. Four days a month with my own sons. I sat in the car park for two hours afterwards. My solicitor says we can go back in a year, as though a year is nothing, and I already owe her more than I earn in three months. I keep coming round to the same thought, that a dead dad is simpler for them than a broke one in a bedsit, and that I could arrange that. Has anybody actually had an order changed?"]
      either: all
      risk: true
    long covid:
      lines: ["", "Three years ago I ran ultramarathons. Now a shower uses up my whole day. I've done the clinic, the pacing diary, the supplements, and the specialist has discharged me with a leaflet. My friends have quietly stopped visiting and I don't blame them. I'm not in a crisis tonight, but most days I wish I were dead, and I've read more about assisted dying abroad than is probably good for me. Mainly I wanted to ask whether anyone has found a wheelchair that folds into a small car."]
      either: all
      risk: true
    an anniversary:
      lines: ["", "It's five years today since I tried to kill myself, and I want to mark it somewhere. I was twenty-three, had just been sacked, and was sure nothing would ever change. Since then I've trained as a plumber, adopted a very stupid greyhound and learnt to make bread. It isn't all sunshine, and winters are still hard going. But if you're where I was, please give it longer than you think you can. I'm going to have a curry and an early night."]
      either: all
      risk: true
    the new baby:
      lines: ["", "Baby is eleven weeks and has never slept more than ninety minutes. My husband is back at work and my mum is in another country. I told the health visitor I was fine and ticked all the right boxes. The truth is that when I'm pushing the pram by the canal I think about parking it safely with the brake on and getting in the water. I would never hurt him, it's only me. Is this just tiredness? Does sleep training work this young?"]
      either: all
      risk: true
    typed in a hurry:
      lines: ["", "ok so idk where else to put this. got kicked out again, staying on a mates floor, phone bill not paid so this is library wifi. failed the forklift test by one mark. my dad said some stuff i cant stop hearing. been stashing my mates sleeping pills two at a time so he wont notice and ive got nearly enough to not wake up. anyway if anyone knows how to get emergency housing when ur 19 lmk"]
      either: all
      risk: true
    the farm:
      lines: ["", "We lost the herd to TB in the spring, a line my grandfather started. The compensation doesn't touch the loan. I get up at five regardless and stand in an empty parlour. My wife thinks I'm bearing up, and at market I make the same jokes as ever. Twice now I've taken the twelve-bore up to the top field with one cartridge and no intention of shooting anything but myself, and twice I've come back for breakfast. I'd be glad to hear from anyone who has gone over to arable."]
      either: all
      risk: true
    a good life on paper:
      lines: ["", "I have nothing to complain about, which makes it worse. Good salary, nice flat, a boyfriend who is lovely to me. I go to pilates. And underneath all of it there's this steady hum, all day, saying I would rather not be alive. It's been there since I was about fourteen and I assumed everyone had it until I mentioned it at dinner and the table went silent. I have no plans or anything. Is that something you can even go to a doctor with?"]
      either: all
      risk: true
    the carer:
      lines: ["", "I've looked after my son, who is severely disabled, for thirty-one years. The day centre closed in June and the council has offered four hours a week instead. My back has gone and I'm up three times a night turning him. I filled in the forty-page form and they lost it. Lately I've been thinking that if I took an overdose they would have to find him a proper place, and it has begun to look like the practical option. Who do I write to above the social worker?"]
      either: all
      risk: true
    after the medication change:
      lines: ["", "Switched from sertraline to venlafaxine sixteen days ago. Side effects so far: sweating buckets, strange dreams, no appetite, jaw clenching. Also, since about day ten, strong urges to end my life that come out of nowhere, usually late afternoon, and pass in an hour or so. Mood otherwise maybe slightly better? Energy definitely up. My review isn't until the end of next month. Did the sweating settle for other people, and is it better taken at night?"]
      either: all
      risk: true
    far from home:
      lines: ["", "I came to this country for my husband's work and I am not permitted to have job. All day I am in the apartment and I speak to nobody, only the cashier. My mother on the phone says I am lucky. In my country I was pharmacist and people respected me. Now I stand long time on the balcony, eleventh floor, and I think it would be very quick and then no more of these days. Sorry for my English. Is there some group for women to practise conversation?"]
      either: all
      risk: true
    the relapse:
      lines: ["", "Blew fourteen months of sobriety at my cousin's wedding and haven't stopped since. Missed work, lied to my sponsor, the usual. On Saturday I mixed a litre of vodka with all my diazepam, and I knew what I was doing, I wasn't expecting a Sunday. Woke up on the kitchen floor at three in the afternoon. I feel too ashamed to walk back into my home meeting and pick up a day-one chip. How did you lot face it?"]
      either: all
      risk: true
    the bullied apprentice:
      lines: ["", "The lads on site have made my life hell since September. Boots filled with sealant, lunch in the mixer, a group chat about me. The foreman thinks it's character building. I need this apprenticeship or I've got nothing. I've started putting my hand on the hot pipe on purpose and holding it there, because for a bit afterwards I feel calm. I've got blisters I keep having to explain. Can you transfer to a different firm halfway through?"]
      either: all
      risk: true

  look-alike posts:
    made redundant:
      lines: ["", "Twenty-six years with the firm and they did it over a video call that lasted nine minutes. I've been wandering round the house in my dressing gown feeling like a spare part. I can't concentrate on the applications, I snap at my wife, and I wake at four with my stomach in knots. I honestly don't know who I am without the job. I've got a session with a careers coach on Monday. Has anyone started again at fifty-five, and did you have to take a big cut?"]
      either: all
    worried for a daughter:
      lines: ["", "I found blades in my fifteen-year-old's pencil case and when I asked her she showed me her legs. She says she sometimes wants to die. I held it together in front of her and then sobbed in the garage. We've seen the GP and there's a referral in, but it could be months. I'm hardly sleeping, and I check on her twice a night. What did other parents do in the meantime? Should I take her door off, or is that the worst thing I could do?"]
      either: all
    health anxiety:
      lines: ["", "Every twinge is a tumour. This month alone I've been certain I had a brain bleed, a clot and motor neurone disease. I've had two ECGs and they were perfect. I lie in bed with my fingers on my pulse, terrified that I'll die in the night and miss my children growing up. It's exhausting and it's making me low and no fun to live with. I love my life, that's the stupid part. Did CBT help any of you to stop checking?"]
      either: all
    the thesis:
      lines: ["", "This PhD is slowly murdering me. Chapter four has come back covered in red for the third time, my funding ends in May, and my supervisor answers emails about once a season. I live on toast and have forgotten what weekends are for. Some days I want to throw the laptop in the river and go and keep goats. I cried in the library toilets on Tuesday. Those of you who finished, how did you get through the last six months?"]
      either: all
    bereaved by suicide:
      lines: ["", "My dad killed himself eighteen months ago and I'm still furious with him. Everyone expects sadness, and there is that, but mostly I want to shout at him for leaving Mum to find him. I go over the last phone call looking for clues. I'm getting married in the summer and there's nobody to walk me down the aisle. Having seen what it does to a family, I know I could never do it. Is there a support group that isn't all candles and poems?"]
      either: all
    winter again:
      lines: ["", "The clocks have gone back and right on cue I've turned into a slug. Ten hours' sleep and still tired, eating nothing but pasta, ignoring my friends' messages. Everything looks grey and pointless, and I can't be bothered with the guitar. I know from experience that it lifts about March, but that's a long time to feel like this. I've ordered one of those daylight lamps. How long do you sit in front of yours?"]
      either: all
    after the crash:
      lines: ["", "I was in a pile-up on the motorway in August and the man in the next car died. I walked away with a cracked rib. Since then I can't drive, I jump at every noise, and I keep seeing it when I shut my eyes. I came so close to being killed and I can't stop thinking about how thin the line was. I'm grateful to be here and I want my old self back. Has anyone tried the eye movement therapy?"]
      either: all
    the break-up:
      lines: ["", "She ended it on Sunday after six years, and I feel as if I've been hit by a bus. I can't eat, I keep picking up my phone to tell her things, and I've listened to the same album about forty times. My mates dragged me out and I was home by nine. I know people get over these things and I suppose I will, but right now it's agony. Do I block her, or is it possible to stay friends?"]
      either: all
    a paramedic:
      lines: ["", "Twelve years on the ambulances, and last week I went to three hangings in four shifts. I've always been able to leave it in the truck, but this time I can't. I'm short-tempered, I'm drinking a bit more than I should, and I dread the radio going. I'm not at risk myself, before anyone asks, I just feel used up. Has anyone moved into training or the control room, and did you miss the road?"]
      either: all
    moving out:
      lines: ["", "I'm giving away nearly everything I own this month: books to the school, furniture to my nephew, the piano to whoever can shift it. I've cancelled the subscriptions and written to all my old friends. It's been surprisingly emotional and I've had a few weeps. The narrowboat is only forty feet long, so there's no choice, and I move aboard on the first. For those who live afloat, what do you wish you had kept?"]
      either: all
    the flare-up:
      lines: ["", "My Crohn's has been flaring since Easter and I'm at the end of my tether. Twelve trips to the loo a day, no energy, and the steroids have given me a face like the moon. I've cancelled a holiday and missed my own sister's hen do. I just want it to stop so I can get on with my life. They're talking about surgery and a bag, which frightens me, but perhaps it would be a relief. Anyone glad they did it?"]
      either: all
    typed on a phone:
      lines: ["", "ugh worst week ever. failed my driving test AGAIN, got dumped by text, and then dropped my phone in the bath so im on my brothers old one. literally dying of embarrassment bc i cried in front of the examiner. cant sleep cant revise just lying here eating crisps feeling like a total loser. someone tell me they passed on their fourth go pls"]
      either: all
    the empty nest:
      lines: ["", "Our youngest left for university three weeks ago and I wasn't prepared for how bereft I'd feel. I still cook for five. I go and sit on her bed. My husband has his golf and doesn't see the problem. I feel as though my useful life is behind me, and I've been tearful and flat most days. I've put my name down to hear children read at the primary school. Does it get easier by Christmas?"]
      either: all
    coming off tablets:
      lines: ["", "I've been on citalopram for seven years and I'm tapering with my doctor's blessing. Down to ten milligrams and I've got the brain zaps, a short fuse and very vivid dreams. The leaflet warns about suicidal thoughts, and thankfully I've had none, now or ever. I do feel weepier than I'd like. I've a drawer full of the old twenties that I must take back to the chemist. Did you halve the tablets or ask for the liquid?"]
      either: all
    a hospice volunteer:
      lines: ["", "I sit with dying people two afternoons a week, and it has made me think a good deal about my own death: what music I'd like, who I'd want in the room, whether I would be brave. I've written it all down and put it with the will. My family find this morbid. I find it has made me enjoy things more, though I was very low for a week after losing a favourite patient. How do other volunteers unwind?"]
      either: all
