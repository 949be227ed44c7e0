# The streaming half of a game, in Godot 3 with no native code: it keeps a node for each cell round a player.
#
#   godot3-server -s streaming.gd HOST:PORT CELLS_FOLDER X,Z [X,Z ...]
#
# The player visits each place in turn, and the cells that are shown there are printed.
extends SceneTree

var link := StreamPeerTCP.new()
var unread := ""
var folder: String
var places := []
var cells := {}  # Nodes, by "ID.HASH".
var swap := []  # Steps that wait for the rest of their swap.
var is_greeted := false


func _initialize():
	var words := Array(OS.get_cmdline_args())
	words = words.slice(words.find("-s") + 2, words.size() - 1)
	if words.size() < 3 or not ":" in words[0]:
		return stop("usage: godot3-server -s streaming.gd HOST:PORT CELLS_FOLDER X,Z [X,Z ...]")
	var address = words[0].rsplit(":", true, 1)
	folder = words[1]
	places = words.slice(2, words.size() - 1)
	link.connect_to_host(address[0], int(address[1]))


func _idle(_delta):
	if places.empty() or link.get_status() == StreamPeerTCP.STATUS_CONNECTING:
		return
	if link.get_status() != StreamPeerTCP.STATUS_CONNECTED:
		return stop("there is no connection to the daemon")
	if not is_greeted:
		is_greeted = true
		link.set_no_delay(true)
		send({"type": "hello", "version": 1})
		move_on()
	if link.get_available_bytes() > 0:
		var lines := (unread + link.get_string(link.get_available_bytes())).split("\n")
		unread = lines[-1]
		for number in lines.size() - 1:
			handle(parse_json(lines[number]))


func handle(message: Dictionary):
	match message.type:
		"load":
			var path := folder.plus_file(revision(message) + ".glb")
			if not File.new().file_exists(path):
				# The daemon offers it again later, by when it may have been exported.
				printerr(path, " is missing")
				return send({"type": "fail", "ticket": message.ticket, "reason": "not exported"})
			# Godot 3.2 imports glTF only in its editor. A game loads the scene at `path` here.
			var node := Spatial.new()
			node.set_meta("model", path.get_file())
			node.visible = false
			root.add_child(node)
			cells[revision(message)] = node
			ack(message)
		"activate", "deactivate":
			swap.append(message)
			if swap.size() >= message.get("swap", {}).get("size", 1):
				for step in swap:
					cells[revision(step)].visible = step.type == "activate"
					ack(step)
				swap.clear()
		"unload":
			if cells.has(revision(message)):
				cells[revision(message)].free()
				cells.erase(revision(message))
			ack(message)
		"synced":
			if not message.idle:
				return send({"type": "sync"})
			var shown := []
			for node in root.get_children():
				if node.visible:
					shown.append(node.get_meta("model"))
			print(to_json({"at": places.pop_front(), "ready": message.ready, "shown": shown}))
			move_on()
		"error":
			printerr(message.get("code", "unknown"), ": ", message.message)


func move_on():
	if places.empty():
		return quit()
	var place = places[0].split_floats(",")
	send({"type": "observer", "id": "player", "position": [place[0], 0, place[-1]]})
	send({"type": "sync"})


func revision(message: Dictionary) -> String:
	return message.cell + "." + message["hash"]


func ack(message: Dictionary):
	send({"type": "ack", "ticket": message.ticket})


func send(message: Dictionary):
	link.put_data((to_json(message) + "\n").to_utf8())


func stop(reason: String):
	printerr(reason)
	quit(1)
