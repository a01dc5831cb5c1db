import { ListChecks, Plus } from "lucide-react";

import type { TaskCard } from "@/api/types";
import { useTeam } from "@/live/useTeam";
import { TASK_STATES } from "@/tasks/states";
import { TaskActions } from "@/tasks/TaskActions";
import { TaskDetails } from "@/tasks/TaskDetails";
import { isBelowMe, NewTaskForm } from "@/tasks/TaskForms";
import { WhyButton } from "@/trail/Why";
import { DialogButton } from "@/ui/DialogButton";
import { plural } from "@/ui/format";
import { MemberLink } from "@/ui/MemberLink";
import { Column, Section, Toolbar } from "@/ui/Page";
import { Rows } from "@/ui/Rows";
import { Empty } from "@/ui/States";
import { Time } from "@/ui/Time";

export function Tasks() {
  const tasks = useTeam((team) => team.tasks);
  const mayAdd = useTeam(({ members }) => [...members.values()].some(isBelowMe));
  const cards = [...tasks.values()].sort((a, b) => b.task.priority - a.task.priority || a.task.id - b.task.id);

  return (
    <>
      <Toolbar>
        <span className="muted grow">{plural(cards.length, "task")}, open or lately finished</span>
        {mayAdd && (
          <DialogButton icon={Plus} label="New task" title="New task">
            <NewTaskForm />
          </DialogButton>
        )}
      </Toolbar>
      <Column label="Tasks">
        {!cards.length && <Empty icon={ListChecks} title="No tasks yet" />}
        {Object.entries(TASK_STATES).map(([state, { label }]) => {
          const group = cards.filter(({ task }) => task.state === state);
          return (
            group.length > 0 && (
              <Section key={state} title={label} count={group.length}>
                <Rows items={group} keyOf={({ task }) => task.id}>
                  {(card) => (
                    <TaskRow card={card} followers={cards.filter(({ task }) => task.after.includes(card.task.id))} />
                  )}
                </Rows>
              </Section>
            )
          );
        })}
      </Column>
    </>
  );
}

function TaskRow({ card, followers }: { card: TaskCard; followers: TaskCard[] }) {
  const { id, goal, state, supervisor, assignee, priority, after, since } = card.task;
  return (
    <article className="with-actions" aria-label={`Task ${id}`}>
      <div className="stack tight">
        <div className="row" data-tone={TASK_STATES[state].tone}>
          <span className="dot" />
          <DialogButton className="task-goal two-lines" label={goal} title={`Task #${id}`}>
            <TaskDetails id={id} />
          </DialogButton>
        </div>
        <div className="row wrap muted small">
          <span>
            #{id} · <MemberLink name={supervisor} /> {assignee && "→"} {assignee && <MemberLink name={assignee} />}
            {priority !== 0 && ` · priority ${priority}`}
          </span>
          <Time at={since} />
          <WhyButton id={id} />
        </div>
        {after.map((other) => (
          <Dependency key={other} relation="After" id={other} />
        ))}
        {followers.map(({ task }) => (
          <Dependency key={task.id} relation="Before" id={task.id} />
        ))}
      </div>
      <div className="actions row wrap">
        <TaskActions card={card} />
      </div>
    </article>
  );
}

function Dependency({ relation, id }: { relation: string; id: number }) {
  const task = useTeam(({ tasks }) => tasks.get(String(id))?.task);
  const look = task && TASK_STATES[task.state];
  const label = (
    <>
      <span className="relation">{relation}</span>
      <span
        className="dot"
        data-tone={look?.tone}
        role="img"
        aria-label={look?.label ?? "Not listed"}
        title={look?.label}
      />
      <span className="truncate">
        #{id} {task?.goal}
      </span>
    </>
  );
  return (
    <DialogButton className="dependency row" label={label} title={`Task #${id}`}>
      <TaskDetails id={id} />
    </DialogButton>
  );
}
