export declare function __guest_request(operation: usize, payload: usize): void;
export declare function __guest_response(pointer: usize, length: usize): void;
