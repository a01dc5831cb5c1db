import "./taskRow.css";

import type { TaskCard, TaskState } from "@/api/types";
import { useTeam } from "@/live/useTeam";
import { TASK_STATES } from "@/tasks/states";
import { TaskActions } from "@/tasks/TaskActions";
import { TaskDetails } from "@/tasks/TaskDetails";
import { WhyButton } from "@/trail/Why";
import { DialogButton } from "@/ui/DialogButton";
import { MemberLink } from "@/ui/MemberLink";
import { Time } from "@/ui/Time";

export function TaskRow({ card, followers }: { card: TaskCard; followers: TaskCard[] }) {
  const { id, goal, state, supervisor, assignee, priority, after, since } = card.task;
  return (
    <article className="task" aria-label={`Task ${id}`}>
      <StateIcon state={state} />
      <div>
        <DialogButton className="task-goal two-lines" label={goal} title={`Task #${id}`}>
          <TaskDetails id={id} />
        </DialogButton>
        <div className="row wrap muted small">
          <span>
            #{id} · <MemberLink name={supervisor} /> {assignee && "→"} {assignee && <MemberLink name={assignee} />}
            {priority !== 0 && ` · priority ${priority}`}
          </span>
          <Time at={since} />
          <WhyButton id={id} />
        </div>
      </div>
      <div className="stack tight">
        {after.map((other) => (
          <Dependency key={other} relation="Needs" id={other} />
        ))}
        {followers.map(({ task }) => (
          <Dependency key={task.id} relation="Unlocks" id={task.id} />
        ))}
        <div className="actions row">
          <TaskActions card={card} besideExcerpt />
        </div>
      </div>
    </article>
  );
}

function StateIcon({ state }: { state: TaskState }) {
  const { Icon, label, tone } = TASK_STATES[state];
  return <Icon className="toned" data-tone={tone} role="img" aria-label={label} />;
}

function Dependency({ relation, id }: { relation: string; id: number }) {
  const task = useTeam(({ tasks }) => tasks.get(String(id))?.task);
  const label = (
    <>
      <span className="relation">{relation}</span>
      {task && <StateIcon state={task.state} />}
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
