import { Component, type ReactNode } from "react";

interface Props {
  /** The children get another try when this changes. */
  resetKey: string;
  fallback: ReactNode;
  children: ReactNode;
}

export class ErrorBoundary extends Component<Props> {
  state = { hasFailed: false };

  static getDerivedStateFromError() {
    return { hasFailed: true };
  }

  componentDidUpdate({ resetKey }: Props) {
    if (this.state.hasFailed && resetKey !== this.props.resetKey) this.setState({ hasFailed: false });
  }

  render() {
    return this.state.hasFailed ? this.props.fallback : this.props.children;
  }
}
