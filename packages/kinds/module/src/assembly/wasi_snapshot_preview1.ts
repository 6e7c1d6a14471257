export declare function proc_exit(code: i32): void;
export declare function fd_prestat_get(descriptor: i32, result: usize): i32;
export declare function environ_sizes_get(count: usize, size: usize): i32;
