- name: Make the folder
  ansible.builtin.file:
    path: "{{ fblab_dir }}"
    state: directory
    mode: u=rwx,go=

- name: Bring fblab
  ansible.builtin.copy:
    src: "{{ hostvars.localhost.fblab_local }}"
    dest: "{{ fblab_dir }}/fblab"
    mode: u=rwx,go=

- name: Bring the kits, the matrix and its files
  ansible.builtin.copy:
    src: "{{ item.0 }}"
    dest: "{{ fblab_dir }}/{{ item.1 }}/"
    mode: u=rw,go=
  loop: "{{ cargo }}"

# The lab runs in the background, so it goes on if the connection ends.
- name: Run the lab
  ansible.builtin.command:
    argv: "{{ ['./fblab'] + arguments }}"
    chdir: "{{ fblab_dir }}"
  async: "{{ longest }}"
  poll: "{{ fblab_poll | default(15) }}"
  throttle: "{{ fblab_at_once | default(0) }}"
  register: measured
  failed_when: measured.rc | default(-1) not in finished_with
  ignore_errors: true

- name: Collect what it measured, even if it stopped
  ansible.builtin.fetch:
    src: "{{ fblab_dir }}/{{ lab }}/{{ item }}"
    dest: "{{ results }}/{{ item }}"
    flat: true
    fail_on_missing: false
  loop: "{{ collected }}"

- name: Free the copies
  ansible.builtin.command:
    argv: [./fblab, clean]
    chdir: "{{ fblab_dir }}"
  changed_when: true
  when: not fblab_keep_copies | default(false) | bool

- name: Count this host as failed
  ansible.builtin.fail:
    msg: "{{ measured.stderr_lines[-4:] | join(' ') if measured.stderr_lines is defined else measured.msg }}"
  when: measured is failed
