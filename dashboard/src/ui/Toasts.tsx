import "./toasts.css";

import { CircleAlert, CircleCheck, X } from "lucide-react";

import { sentence } from "./format";
import { dismissToast, useToasts } from "./toast";

export function Toasts() {
  return (
    <div className="toasts stack" role="status">
      {useToasts().map(({ id, title, detail, isError }) => (
        <div key={id} className="card row" data-tone={isError ? "red" : "green"}>
          {isError ? <CircleAlert className="toned" /> : <CircleCheck className="toned" />}
          <div className="grow">
            <strong>{title}</strong>
            {detail && <p className="muted small">{sentence(detail)}.</p>}
          </div>
          <button className="icon-button" aria-label="Dismiss" onClick={() => dismissToast(id)}>
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
