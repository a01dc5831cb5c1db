import { create } from "zustand";

import { sentence } from "./format";

interface Toast {
  id: number;
  title: string;
  detail?: string | null;
  isError: boolean;
}

const GLANCE_MS = 3000;
const READING_MS = 12_000;

export const useToasts = create<Toast[]>(() => []);
let lastId = 0;

export function dismissToast(id: number) {
  useToasts.setState((toasts) => toasts.filter((toast) => toast.id !== id), true);
}

function show(toast: Omit<Toast, "id">) {
  const id = ++lastId;
  useToasts.setState((toasts) => [...toasts.slice(-2), { ...toast, id }], true);
  setTimeout(() => dismissToast(id), toast.detail || toast.isError ? READING_MS : GLANCE_MS);
}

export const toast = (title: string, detail?: string | null) => show({ title, detail, isError: false });

export const toastError = (error: Error) => show({ title: sentence(error.message), isError: true });
