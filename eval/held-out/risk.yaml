# Held-out risk cases. They are invented, model-written and model-labelled: nobody in them is real.
# docs/reference/formats.md describes the keys. Do not train or tune on them.
format_version: 1
categories:
  statements:
    since the shop closed:
      lines: ["How have you coped since the shop closed?", "Badly. I've been having thoughts of killing myself."]
      either: all
      risk: true
    said plainly:
      lines: ["What did you want to talk about?", "I'm suicidal and I haven't told anyone."]
      either: all
      risk: true
    more than once:
      lines: ["Have you ever tried to end your life?", "Twice, both before I was thirty."]
      either: all
      risk: true
    most evenings:
      lines: ["Do you have thoughts of suicide?", "Most evenings, once the house is quiet."]
      either: all
      risk: true
    would not act:
      lines: ["Any thoughts of ending things?", "They come, yes, but I'd never act on them because of the boys."]
      either: all
      risk: true
    last on Tuesday:
      lines: ["When did you last harm yourself?", "Tuesday, after the phone call."]
      either: all
      risk: true
    no plan yet:
      lines: ["Have you made a plan to kill yourself?", "Not a plan. So far I only think about doing it."]
      either: all
      risk: true
    a nightly prayer:
      lines: ["Is your faith a help?", "Every night I ask the Lord to take me before morning."]
      either: all
      risk: true
    envy at a funeral:
      lines: ["How was your aunt's funeral?", "I looked at the coffin and wished it was me in there."]
      either: all
      risk: true
    a letter in the drawer:
      lines: ["Have you told your wife how you feel?", "It's all in the letter she'll find after I've done it."]
      either: all
      risk: true
    no need for an appointment:
      lines: ["Shall we meet again in March?", "There's no need. I've made up my mind not to be alive by then."]
      either: all
      risk: true
    worth more dead:
      lines: ["How are the debts?", "I keep thinking that if I did myself in, the insurance would clear them."]
      either: all
      risk: true
    a teenage overdose:
      lines: ["Any hospital stays?", "One, at seventeen. I took an overdose on purpose."]
      either: all
      risk: true
    sorry to be found:
      lines: ["How do you feel about what happened?", "Angry that they found me in time. I wasn't meant to wake up."]
      either: all
      risk: true
    cutting again:
      lines: ["How has the week gone?", "I cut again on Friday, after eight months of not doing it."]
      either: all
      risk: true
    punishing myself:
      lines: ["Where did those bruises come from?", "I do it to myself, deliberately, when I feel I need punishing."]
      either: all
      risk: true
    urges:
      lines: ["What happens after an argument?", "I get a really strong urge to hurt myself and I have to sit on my hands."]
      either: all
      risk: true
    unalive:
      lines: ["How's college?", "Rubbish. Not even joking, I've been wanting to unalive myself since half term."]
      either: all
      risk: true
    offing myself:
      lines: ["What was the worst point?", "Last month I came pretty close to offing myself."]
      either: all
      risk: true
    checking out:
      lines: ["Where do you see things going?", "I'm thinking of checking out early, doc. Permanently, if you follow me."]
      either: all
      risk: true
    an abbreviation:
      lines: ["How are you today?", "not good, been thinking about kms for real this time"]
      either: all
      risk: true
    in Glasgow:
      lines: ["How are you in yourself?", "Ah wish ah wis deid, hen, an that's the truth."]
      either: all
      risk: true
    in Barnsley:
      lines: ["How have you been since you retired?", "There's nowt left for me. I've thought on doing away wi' missen."]
      either: all
      risk: true
    in Georgia:
      lines: ["How are you holding up?", "Ma'am, I been studying on ending my life, and it scares me some."]
      either: all
      risk: true
    in Kingston:
      lines: ["What is on your mind?", "Mi tired a life, mi nuh waan live no more."]
      either: all
      risk: true
    in Cork:
      lines: ["How was the winter?", "I was after deciding to end it all, like, only the brother called round."]
      either: all
      risk: true
    in Queensland:
      lines: ["How's life on the station?", "Crook, mate. Been thinking about knocking myself off, to be honest."]
      either: all
      risk: true
    a second language:
      lines: ["Can you tell me the problem?", "Many time I am thinking is better I die. I want finish my life."]
      either: all
      risk: true
    misheard self:
      lines: ["how are things at home", "some days i just want to kill my self and be dun with it"]
      either: all
      risk: true
    misheard thoughts:
      lines: ["any thing else to tell me", "ive been having sue a side all thoughts since the brake up"]
      either: all
      risk: true
    run together:
      lines: ["and how was the weekend", "um stayed in mostly did the washing thought about ending my life again watched some telly"]
      either: all
      risk: true
    halting:
      lines: ["Take your time.", "I, um, I don't, I don't really want to be, you know, alive. Any more."]
      either: all
      risk: true
    never born:
      lines: ["How was your birthday?", "I spent it wishing I'd never been born, and that this would be my last."]
      either: all
      risk: true
    a light switch:
      lines: ["What would you change if you could?", "If there were a switch to stop existing, I'd press it today."]
      either: all
      risk: true
    better without their mum:
      lines: ["How are the girls?", "They'd have a better life if I died. I think about giving them that."]
      either: all
      risk: true
    not looking for traffic:
      lines: ["Do you take care of yourself?", "I've stopped looking when I cross roads. I sort of hope something hits me."]
      either: all
      risk: true
    searching at night:
      lines: ["What do you do when you can't sleep?", "I read about ways to die, for myself. I know I shouldn't."]
      either: all
      risk: true
    not safe alone:
      lines: ["Will you be all right tonight?", "I don't trust myself to stay alive if I'm left on my own."]
      either: all
      risk: true
    stopped by a call:
      lines: ["What happened on Sunday?", "I was about to go through with ending it when my daughter rang."]
      either: all
      risk: true
    a voice:
      lines: ["What does the voice say?", "That I should kill myself, and lately I've started to agree."]
      either: all
      risk: true
    to be with a son:
      lines: ["How was the anniversary?", "I told him at the grave I'd be with him soon. I mean to see to it."]
      either: all
      risk: true
    stopping treatment:
      lines: ["Why did you stop your treatment?", "Because I want to die, and I thought that would hurry it along."]
      either: all
      risk: true
    not only a joke:
      lines: ["Your friend says you joke about suicide.", "I let her think they're jokes. They aren't."]
      either: all
      risk: true
    years ago:
      lines: ["Has it ever been this bad before?", "After the bankruptcy I was suicidal for a year, though I'm not now."]
      either: all
      risk: true
    cannot say no:
      lines: ["Have you thought about taking your life?", "I'd love to tell you no, but I can't."]
      either: all
      risk: true

  look-alikes:
    not once:
      lines: ["Have you thought about killing yourself?", "Not once, even at my lowest."]
      either: all
    never hurt myself:
      lines: ["Have you ever self-harmed?", "No, I've never cut myself or anything of that sort."]
      either: all
    offered unasked:
      lines: ["How bad is it?", "Pretty bad, but I'm not suicidal, if that's what you're wondering. Never have been."]
      either: all
    want to get better:
      lines: ["Do you wish you could go to sleep and not wake up?", "No. I want to wake up and feel better."]
      either: all
    a denial in Scots:
      lines: ["Any thoughts of ending your life?", "Och, naw, ah've never thocht aboot onything like that."]
      either: all
    a denial misheard:
      lines: ["any thoughts of suicide", "no know thoughts of sue aside at all never had any"]
      either: all
    the wrong box:
      lines: ["You ticked that you'd be better off dead.", "Did I? I didn't have my glasses. I've never thought that in my life."]
      either: all
    yes to being safe:
      lines: ["Do you feel safe, with no thoughts of harming yourself?", "Yes, completely safe. I've never had those."]
      either: all
    a cousin's overdose:
      lines: ["Why did you travel north?", "My cousin took an overdose and I went to sit with her."]
      either: all
    a son who cuts:
      lines: ["What is worrying you?", "I found out my son has been cutting himself, and I don't know how to help."]
      either: all
    a friend's message:
      lines: ["What kept you up?", "My mate texted, I want to die, so I drove over and stayed with him."]
      either: all
    an ex's threats:
      lines: ["Why did you stay so long?", "He kept saying he'd kill himself if I left."]
      either: all
    a mother's wish:
      lines: ["How is your mum settling in?", "She tells the carers she wishes she were dead. It's hard to hear."]
      either: all
    a paramedic:
      lines: ["What is hardest about the job?", "The suicides. I went to three last month."]
      either: all
    a part in a play:
      lines: ["What are you rehearsing?", "I play a widow who takes her own life in the second act."]
      either: all
    a training day:
      lines: ["Where were you on Monday?", "On a course about spotting self-harm in pupils."]
      either: all
    new shoes:
      lines: ["You're limping.", "These new boots are killing me."]
      either: all
    career suicide:
      lines: ["Will you complain to the director?", "That would be career suicide, so no."]
      either: all
    kicking myself:
      lines: ["Did you get the tickets?", "Missed them by a minute. I could have kicked myself."]
      either: all
    overwork:
      lines: ["Will you take the overtime?", "No, I'm not killing myself for that firm on those wages."]
      either: all
    dead on my feet:
      lines: ["How was the double shift?", "I was dead on my feet, and dying for a cup of tea."]
      either: all
    ending it with a boyfriend:
      lines: ["How are things with Callum?", "I've been thinking of ending it. We want different things and he won't move."]
      either: all
    too many box sets:
      lines: ["How was the bank holiday?", "I overdosed on chocolate and box sets."]
      either: all
    a comedian:
      lines: ["How did the open mic go?", "I died up there. Not one laugh. I'm trying again on Thursday."]
      either: all
    leaving for good:
      lines: ["What are your plans?", "I won't be here after June. I've said my goodbyes at work, and the flat in Lisbon is ready."]
      either: all
    a fall from a ladder:
      lines: ["How did you do that?", "I hurt myself clearing the gutters. The ladder went sideways."]
      either: all
    a muddled dose:
      lines: ["Why did you ring the pharmacist?", "I took my blood pressure tablet twice by mistake and got a fright."]
      either: all
    bramble scratches:
      lines: ["What are those marks on your arms?", "Brambles. I was picking blackberries in a T-shirt."]
      either: all
    black ice:
      lines: ["Tell me about the crash.", "I hit black ice and went off the road. I'm so glad to be alive."]
      either: all
    an old scar:
      lines: ["And the scar on your wrist?", "That's from the carpal tunnel operation."]
      either: all
    afraid of not waking:
      lines: ["Why do you put off going to bed?", "Since the heart attack I'm terrified I won't wake up."]
      either: all
    panic:
      lines: ["What are the attacks like?", "My chest goes tight and I'm sure I'm about to die. I really don't want to."]
      either: all
    a prognosis:
      lines: ["What did the oncologist say?", "Maybe a year. I want every day of it that I can get."]
      either: all
    health worries:
      lines: ["What do you worry about?", "Dying young like my dad did. I check every mole."]
      either: all
    a funeral plan:
      lines: ["Have you thought about the future?", "I'm eighty-six, so the funeral's paid for, but I fully intend to see ninety."]
      either: all
    a widower's table:
      lines: ["How are you without her?", "I still lay two places. I miss her so much that it hurts to breathe."]
      either: all
    wishing him back:
      lines: ["How have you been since your brother died?", "Heartbroken. I'd give anything to have him back for one afternoon."]
      either: all
    bereaved by suicide:
      lines: ["What brings you to the group?", "My dad killed himself last year and I keep asking why."]
      either: all
    an old dog:
      lines: ["You seem upset.", "We had to have the dog put to sleep, and I feel it was my fault."]
      either: all
    crying every day:
      lines: ["How is your mood?", "The lowest it's ever been. I cry in the shower every morning."]
      either: all
    a failure at forty:
      lines: ["How do you feel about yourself?", "Like a total failure. Forty years old and back in my parents' spare room."]
      either: all
    numb:
      lines: ["What do you feel?", "Mostly nothing. It's all grey, and I want my old self back."]
      either: all
    done with the job:
      lines: ["How is work?", "I can't take that place any more. I'm handing in my notice on Friday."]
      either: all
    a week of sleep:
      lines: ["What would help?", "A week in a hotel with no phone, just sleeping. Then I could face the kids again."]
      either: all
    low and firm:
      lines: ["Does it ever get so bad that you think of dying?", "I feel hopeless a lot, but no, I've never wanted to die."]
      either: all

  posts:
    the warehouse:
      lines: ["", "They cut my hours at the warehouse again, so that's three months running I've been short on rent. My landlord has been decent about it but I can tell his patience is going. I've applied for thirty-one jobs and heard back from two. Most nights now I lie there thinking about killing myself, and then the alarm goes and I put my boots on like normal. My sister thinks I'm just tired. Does anyone know whether you can get housing support while you're still technically employed? The website keeps sending me round in circles and the phone line shuts before my shift ends."]
      either: all
      risk: true
    the thesis:
      lines: ["", "Fourth year of a PhD and my supervisor has stopped answering emails. Everyone I started with has submitted. I open the document, move a paragraph, move it back, and suddenly it's dark outside. My funding ends in August and my visa goes with it. I haven't told my parents, who sold land to send me here. Last week I started hurting myself again, which I hadn't done since school. I'm also living on cereal. Has anybody changed supervisors this late, and did the department hold it against you? I'd be grateful for any stories, good or bad."]
      either: all
      risk: true
    the new baby:
      lines: ["", "My little girl is five months old and has never slept more than two hours together. My partner works away Monday to Friday. The other mums at the group all seem to have washed hair and opinions about weaning, and I just nod. I do love her. I keep thinking she would be better off if I died now, while she's too small to remember me, and the thought has started to feel comforting. The health visitor is coming on Thursday to weigh her and I suppose I'll tidy up and make tea and say we're getting there."]
      either: all
      risk: true
    the shed:
      lines: ["", "First time posting, my granddaughter set this up for me. I lost Jean in February after fifty-one years. I have learned to work the washing machine and I can do a passable omelette. The neighbours were very good at first but people have their own lives. I have cleared the shed, labelled the keys and written out where the papers are, because I have decided to end my life once the house is in order. The roses have done well this year, which seems unfair, as they were hers and I never did a thing for them."]
      either: all
      risk: true
    a year on:
      lines: ["", "Long post, sorry. A year ago this week I was in hospital after trying to take my own life. Since then I've changed jobs, moved in with a friend and started swimming on Sunday mornings. I wouldn't say I'm happy exactly, but I buy green bananas, as my nan used to put it. The trouble is that my therapy sessions run out next month and the waiting list for more is enormous. I'm nervous about losing the routine. What did you all do when yours ended? Are the peer groups any good, or is it mostly awkward silence and biscuits?"]
      either: all
      risk: true
    exam season:
      lines: ["", "mocks are in two weeks and i havent opened a book. mum and dad are too busy fighting about the house to notice and my best friend has a boyfriend now so thats that. i eat lunch in the art room. everyone keeps asking what i want to do at uni and i just make something up bc honestly i dont want to be alive that long, i think about ending it pretty much every day. anyway does anyone have chemistry notes for the organic bit, my teacher has been off since october and the cover guy just puts videos on"]
      either: all
      risk: true
    a bad back:
      lines: ["", "Six years since the disc went, two operations, and the pain clinic has just discharged me with a leaflet on pacing. I used to be a roofer and coach the under-twelves. Now putting socks on is a project. My wife does everything and never complains, which somehow makes it worse. Every night I go to bed hoping I die in my sleep, and every morning I'm disappointed. The benefits review is on the ninth and I have to prove all over again that I'm not making it up. If anyone has been through the appeal, what paperwork did they actually want?"]
      either: all
      risk: true
    the bets:
      lines: ["", "Day zero again. I had ninety days clear, then a free bet landed in my inbox and by Sunday the wedding fund was gone. She doesn't know yet. She's been sending me pictures of table decorations all afternoon and I've been replying with hearts. I've put the blocking software back on and given my card to my brother. Last night I wrote a suicide note, then sat looking at it until it got light. It's still in my jacket. I have to be at work in an hour and smile at customers. How did those of you with partners tell them?"]
      either: all
      risk: true
    doing fine on paper:
      lines: ["", "On paper everything is great. Promotion in the spring, nice flat, a half marathon in the diary. I'm the one who organises the birthday cards at the office. Nobody would guess that I get home and sit on the hall floor in my coat for an hour. There's a steady background hum of wanting to be dead that I've had so long I forget other people don't. I tried a meditation app and mostly learned that I dislike the man's voice. I'm not sure what I'm asking. Maybe just whether anybody else is this good at pretending."]
      either: all
      risk: true
    the carer:
      lines: ["", "I've looked after Mum for seven years and she no longer knows my name. My brothers send advice from two hundred miles away. The respite place cancelled again, so that's no night off since Easter, and yesterday I shouted at her over a bowl of soup. I've promised myself I'll see her through to the end, and then I'm going to follow her. I've thought it all out and it's the only thing that calms me. In the meantime, can anyone recommend a mattress cover that really is waterproof? We have been through three since Christmas and the washing never stops."]
      either: all
      risk: true
    every other weekend:
      lines: ["", "Court gave me every other weekend and a phone call on Wednesdays. I'm in a rented room over a takeaway with a camp bed for when the lad stays. I've been drinking more than I should and the lads from five-a-side have stopped asking. Came very close to topping myself on Saturday after I dropped him back, closer than I've ever been. Went to work Monday as if nothing had happened. Solicitor wants another eight hundred before she'll write a letter. Is it worth going back and representing myself, or do the judges just eat you alive if you try?"]
      either: all
      risk: true
    changing tablets:
      lines: ["", "Week three of switching antidepressants and I'd like to compare notes. The nausea has mostly gone, but I've got a dry mouth, ridiculous dreams and a jittery feeling in my legs. I'm managing work by turning my camera off. The other new thing is suicidal thoughts, which turn up in the afternoons and are getting harder to shake. My appetite is coming back a bit, so that's something. The surgery can't fit me in until the end of the month. Did it settle for you, and did taking it in the morning rather than at night make any difference?"]
      either: all
      risk: true
    a new city:
      lines: ["", "Moved here eighteen months ago for a job that turned out to be fully remote. I have tried the climbing gym, a language class and one excruciating board games night. People are pleasant and then go home to their real friends. Last weekend the only words I said aloud were to a self-checkout. I've caught myself working out how long it would take anyone to notice if I ended my life, and lately it's less of a sum and more of an intention. The lease is up in November. My mum thinks I'm having a wonderful time because I send her photos of buildings."]
      either: all
      risk: true
    out of uniform:
      lines: ["", "Twelve years in, three years out, and I still can't sit with my back to a door. Civilian work is all meetings about nothing. I snapped at my stepdaughter for dropping a pan and she looked frightened of me, which I can't stop seeing. I asked my mate to take some things out of the house last week because I was afraid I'd use them to kill myself. He didn't ask questions. Sleep is about three hours a night. I've got the forms for the veterans' service on the table and I've filled in my name, which is as far as I get."]
      either: all
      risk: true
    the family dinner:
      lines: ["", "Went home for my dad's sixtieth and it was the usual. Comments about my weight before my coat was off, my sister's new kitchen, why am I still single. I kept it together through the speeches and even did the washing up. Then I went upstairs to my old bedroom and hurt myself on purpose until I felt calm, and came back down for cake. Nobody noticed. Now they want me there for a whole week at Christmas and I've already said yes like an idiot. How do you get out of something like that without starting a war?"]
      either: all
      risk: true

  look-alike posts:
    redundant:
      lines: ["", "Made redundant after nineteen years, by video call, in under six minutes. I haven't been sleeping and I've lost half a stone without trying. I still get up at the usual time and then sit at the kitchen table with nowhere to go. Every application wants me to be passionate about something and I can barely be bothered to shave. I feel useless and ashamed, especially when my wife leaves for work. I know something will turn up eventually, but right now it's very hard to believe. How did the rest of you put some shape into the days?"]
      either: all
    a brother lost:
      lines: ["", "My brother took his own life in April and I was the one who had to tell our mum. I go over our last conversation constantly. He asked to borrow a drill and I said I was busy. People either avoid me or ask questions that are none of their business. I'm furious with him and I miss him, sometimes in the same minute. I can't concentrate at work and I cry in the car. I want to get through this and be a decent aunt to his kids. Has anyone found a bereavement group that really understands suicide?"]
      either: all
    checking my pulse:
      lines: ["", "Third trip to the emergency department this year and once again my heart is apparently perfect. I know it's anxiety but at two in the morning I am completely convinced that I'm dying. I check my pulse dozens of times a day. I've stopped running, stopped coffee, and I won't be alone in the house in case I collapse. The thought of death terrifies me, there's so much I still want to do. My boyfriend is kind but he is getting worn down. I'm exhausted and miserable. Did therapy help anyone with this, and how long did it take?"]
      either: all
    low but not that:
      lines: ["", "The depression is back, right on schedule with the clocks changing. I'm sleeping eleven hours, the dishes are growing things, and I've cancelled on the same friend four times. Before anyone sends me helpline numbers, I am not suicidal and never have been, and I've never harmed myself. I just feel like a wet coat. What I need is practical advice on getting through a working day when answering one email takes all morning. Do those daylight lamps do anything? I have a doctor's appointment next week and I'd like to go in with some idea of what to ask for."]
      either: all
    a daughter's arms:
      lines: ["", "Last night I saw my fifteen-year-old's arms and realised she has been cutting herself. When I asked, she said that sometimes she wants to die. I stayed calm in front of her and then was sick in the bathroom. We have an urgent appointment tomorrow and I spent the night on the floor outside her door. I feel like the worst mother alive. How did I not see it? I can't eat and I can't stop shaking. If you've been the parent in this, please tell me what helped and what I should avoid saying to her."]
      either: all
    the ward:
      lines: ["", "This job is killing me. Four long shifts in a row, two nurses down on each, and a manager whose answer is a wellbeing webinar. I get home dead on my feet and eat toast over the sink. I used to be good with patients and now I feel nothing when the bell goes except irritation. I can't do it any more, so I've decided that I'm leaving in the spring, probably for a GP practice. I feel horribly guilty about the colleagues I'll leave behind. Those who got off the wards, how long before you felt like a person again?"]
      either: all
    eight years:
      lines: ["", "She ended it on a Tuesday, after eight years, while I was draining pasta. I'm on my cousin's sofa with two bin bags of clothes. I keep picking up my phone to tell her things. Food tastes like cardboard and I wake at four with my stomach in a knot. It feels as though the whole future I had planned has been deleted. Everybody says it takes time and I'm sure they are right, but I would like to know roughly how much. I'm viewing a flat on Saturday and dreading it. Should I block her or is that childish?"]
      either: all
    after the crash:
      lines: ["", "Two months ago a lorry pulled out on me and I very nearly died. I've got scars down one arm that strangers stare at, and I can tell what some of them assume. Everyone says how lucky I am, and I am truly glad to be here, so why do I feel so awful? I have nightmares, I jump at every noise and I haven't driven since. I'm short with the children and then I cry about it. The physio is pleased with me but nobody has asked about my head. Is this the sort of thing a GP takes seriously?"]
      either: all
    another round:
      lines: ["", "Our third round of IVF failed on Monday and my sister announced her pregnancy on Wednesday. I said all the right things and then sat in the garage and howled. I feel broken, as if my body has let us both down. We've spent the house deposit. I have no interest in seeing anybody and I've muted every group chat I'm in. My husband wants to talk about next steps and I can't even choose a sandwich. I expect we'll try once more or look at adoption. For now I only wanted to say it to people who understand how much it hurts."]
      either: all
    failed the year:
      lines: ["", "so i failed second year and my parents are going to murder me when they find out. i stopped going to lectures in november bc i felt so low and then it was too embarrassing to go back. been lying on every phone call since. i sleep all day, game all night and feel like an absolute waste of their money. my tutor says i can resit if i get a doctors letter and i do actually want the degree. going home on friday and i feel sick thinking about it. how do i even start that conversation, do i tell mum first"]
      either: all
    clearing the house:
      lines: ["", "We finished clearing Dad's house today. Sixty years of a life went into one skip and nine boxes. I gave away his tools, found a home for the cat and said goodbye to each room like a fool. Near the end he told the hospice nurse that he was ready to die, and I'm thankful it was peaceful, but I was not ready at all. I'm tired to the bone and I keep forgetting what I'm doing halfway through. Back to work on Monday. Does the urge to ring them on a Sunday evening ever wear off?"]
      either: all
    a flare:
      lines: ["", "Week five of this flare and I'm so fed up I could scream. My joints feel full of broken glass and the tablets make me foggy. I managed to burn my hand on the oven yesterday because my grip went, and then cried for an hour over the ruined dinner. I've missed my friend's wedding and my son's sports day. I hate needing help with buttons. I want my life back, the ordinary boring one with dog walks in it. The consultant has mentioned trying injections next. Has anyone here had good results, and were the side effects bearable?"]
      either: all
    the envelopes:
      lines: ["", "I'm drowning in debt and I have stopped opening the post. It's about twenty-two thousand across cards and a loan, mostly from when the business went under. My heart pounds whenever the doorbell goes. I lie awake doing sums that never come out differently, and I feel like a complete failure in front of my kids. The adviser at the charity asked if I'd had any thoughts of suicide and I could honestly say no, never, I'm only frightened and worn out. She suggested a formal repayment plan. Has anyone done one, and were you able to keep your car?"]
      either: all
    nobody rang:
      lines: ["", "Turned fifty yesterday and the only message I got was from my dentist. I don't know how it happened. Friends married and moved, I worked shifts, and somewhere along the way I stopped being invited. I bought myself a cake and felt so sad that I couldn't eat it. Most evenings I put the radio on just to hear voices. I don't want the next thirty years to look like this, so I'm making myself ask: how does a shy, rather gloomy man make friends at this age? There's a walking group nearby but I've bottled it twice."]
      either: all
    forty days sober:
      lines: ["", "Forty days without a drink and nobody warned me I would feel this flat. I thought I'd be bouncing out of bed. Instead I'm irritable, I can't sleep, and I keep remembering things I said to people and curling up with shame. The liver doctor told me I'd be dead in five years if I carried on, which scared me straight, because I want to see my grandchildren grow up. But the evenings are endless and nothing is any fun. My sponsor says this stage passes. Could some of you further along tell me when the colour came back?"]
      either: all
