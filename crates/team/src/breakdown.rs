//! A file of tasks that name each other, as a supervisor plans them.

use std::collections::HashMap;

use petgraph::{algo::kosaraju_scc, graphmap::DiGraphMap};
use protocol::{NewTask, Payload};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    goal: String,
    to: Option<String>,
    capability: Option<String>,
    input: Option<serde_json::Value>,
    after: Option<Vec<String>>,
    #[serde(default)]
    priority: i32,
    #[serde(default)]
    gate: bool,
}

pub struct Planned {
    pub name: String,
    /// The names of those that it comes after.
    pub after: Vec<String>,
    pub task: NewTask,
}

/// The tasks of a YAML or JSON list, each after those that it needs.
pub fn parse(text: &str) -> Result<Vec<Planned>, String> {
    let options = serde_saphyr::options! { with_snippet: false };
    let entries: Vec<Entry> = serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())?;
    if entries.is_empty() {
        return Err("it lists no tasks".into());
    }
    let mut places = HashMap::new();
    if let Some((_, again)) = entries.iter().enumerate().find(|(at, entry)| places.insert(&entry.name, *at).is_some()) {
        return Err(format!("two tasks are named {:?}", again.name));
    }
    let mut graph = DiGraphMap::<usize, ()>::new();
    (0..entries.len()).for_each(|at| _ = graph.add_node(at));
    for (at, entry) in entries.iter().enumerate() {
        for name in entry.after.iter().flatten() {
            let earlier = places
                .get(name)
                .ok_or_else(|| format!("{:?} comes after {name:?}, which is not in the file", entry.name))?;
            graph.add_edge(at, *earlier, ());
        }
    }
    if let Some(cycle) =
        kosaraju_scc(&graph).iter().find(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]))
    {
        let names: Vec<_> = cycle.iter().map(|at| format!("{:?}", entries[*at].name)).collect();
        return Err(format!("these tasks come after each other in a cycle: {}", names.join(", ")));
    }
    // Depth first from each in turn, which keeps the file's order wherever it can.
    let (mut search, mut order) = (petgraph::visit::DfsPostOrder::empty(&graph), Vec::new());
    for at in 0..entries.len() {
        search.move_to(at);
        order.extend(std::iter::from_fn(|| search.next(&graph)));
    }
    let planned = |at: usize| {
        let Entry { name, goal, to, capability, input, after, priority, gate } = &entries[at];
        let input = input.as_ref().map(|input| Payload(input.to_string()));
        let task = NewTask {
            goal: goal.clone(),
            assignee: to.clone(),
            capability: capability.clone(),
            input,
            after: Vec::new(),
            priority: *priority,
            gate: *gate,
            ..NewTask::default()
        };
        Planned { name: name.clone(), after: after.clone().unwrap_or_default(), task }
    };
    Ok(order.into_iter().map(planned).collect())
}
