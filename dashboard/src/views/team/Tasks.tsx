import { ListChecks, Plus } from "lucide-react";

import { useTeam } from "@/live/useTeam";
import { TASK_STATES } from "@/tasks/states";
import { isBelowMe, NewTaskForm } from "@/tasks/TaskForms";
import { DialogButton } from "@/ui/DialogButton";
import { plural } from "@/ui/format";
import { Column, Section, Toolbar } from "@/ui/Page";
import { Rows } from "@/ui/Rows";
import { Empty } from "@/ui/States";

import { TaskRow } from "./TaskRow";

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
