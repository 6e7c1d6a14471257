export declare function __guest_request(operation: usize, payload: usize): void;
export declare function __guest_response(pointer: usize, length: usize): void;
export declare function __host_call(a: usize, b: i32, c: usize, d: i32, e: usize, f: i32, g: usize, h: i32): bool;
