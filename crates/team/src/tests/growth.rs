use super::{tasks::task, *};

/// The keys of the last hour are the largest part, and are bounded by count too.
#[test]
fn the_state_is_no_larger_after_a_million_finished_commands_than_after_a_quarter() {
    let (mut play, mut commands, mut sizes) = (Play::new(), 0, Vec::new());
    let mut act = |play: &mut Play, member: &str, action| {
        commands += 1;
        play.now += 10;
        play.journal.clear();
        (play.act(member, &format!("{commands:032}"), action).verdict.accepted().unwrap(), commands)
    };
    for round in 1.. {
        let step = |step, id| Action::ChangeTask(TaskChange::new(step, id));
        let (id, _) = act(&mut play, "lead", Action::AddTask(task(&format!("task {round}"), Some("api"), &[])));
        act(&mut play, "api", Action::Claim(super::claims::request(&format!("src/{round}.rs"))));
        let (question, _) =
            act(&mut play, "api", Action::Send(Draft { text: format!("what of x{round}?"), ..ask("web") }));
        act(&mut play, "web", Action::Send(Draft::reply(question, format!("use y{round}"))));
        let (alert, _) = act(&mut play, "web", Action::Send(Draft::new(Verb::Alert, format!("alert z{round}"))));
        act(&mut play, "lead", Action::ChangeAlert(AlertChange { alert, step: AlertStep::Resolve }));
        act(&mut play, "api", Action::Release(Release { commit: format!("{round:040}"), ..Release::default() }));
        act(&mut play, "api", step(TaskStep::Done, id));
        let (_, mut done) = act(&mut play, "lead", step(TaskStep::Accept, id));
        for member in ["api", "lead"] {
            let ids = play.unread(member);
            (_, done) = act(&mut play, member, Action::MarkShown(MarkShown { ids }));
        }
        if done / 250_000 > sizes.len() {
            sizes.push(serde_json::to_vec(&play.team).unwrap().len());
        }
        if done >= 1_000_000 {
            break;
        }
    }
    // Ids gain a digit.
    assert!(sizes[3] < sizes[0] * 103 / 100, "{sizes:?}");
}
