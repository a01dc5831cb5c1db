import type { components, paths } from "./schema";

type Schemas = components["schemas"];

export type Action = Schemas["Action"];
export type AlertCard = Schemas["AlertCard"];
export type BoardRow = Schemas["BoardRow"];
export type Claim = Schemas["Claim"];
export type Expects = Schemas["Expects"];
export type Failure = Schemas["Failure"];
export type Happening = Schemas["Happening"];
export type Health = Schemas["Health"];
export type Hit = Schemas["Hit"];
export type Kind = Schemas["Kind"];
export type LogLine = Schemas["LogLine"];
export type Message = Schemas["Message"];
export type Mode = Schemas["Mode"];
export type Need = Schemas["Need"];
export type Overview = Schemas["Overview"];
export type Payload = Schemas["Payload"];
export type Presence = Schemas["Presence"];
export type Progress = Schemas["Progress"];
export type Room = Schemas["Room"];
export type Seat = Schemas["Seat"];
export type Severity = Schemas["Severity"];
export type Stage = Schemas["Stage"];
export type StallCause = Schemas["StallCause"];
export type Stalls = Schemas["Stalls"];
export type Task = Schemas["Task"];
export type TaskCard = Schemas["TaskCard"];
export type TaskState = Schemas["TaskState"];
export type TaskStep = Schemas["TaskStep"];
export type Traffic = Schemas["Traffic"];
export type TrailLine = Schemas["TrailLine"];
export type TrailPage = Schemas["TrailPage"];
export type Verb = Schemas["Verb"];
export type Wait = Schemas["Wait"];

export type TrailQuery = NonNullable<paths["/v1/trail"]["get"]["parameters"]["query"]>;
